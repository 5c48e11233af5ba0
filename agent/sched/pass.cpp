// One algorithm serves first come first served, EASY and conservative backfill. In order of priority, jobs
// start while they fit, and the first few that do not are each given a reservation in the calendar. The rest
// may then start wherever they disturb none of those.

#include <algorithm>
#include <cmath>

#include "agent/sched/queue.hpp"

namespace jw {
namespace {

/// Unbounded age is the wait over the geometric mean of this and the job's limit. A short job gains faster,
/// since its wait hurts more, and no job stops gaining, so none starves.
constexpr Duration age_scale = 1h;
constexpr Duration unlimited_counts_as = 7 * 24h;

/// A job that a cap has held back for so long holds back those behind it under that cap, until it fits.
constexpr Duration patience = 24h;

}  // namespace

class Queue::Pass {
public:
    Pass(Queue& queue, WallTime now)
        : queue_(queue), now_(now), calendar_(queue.calendar(now)), horizon_(calendar_) {}

    Decisions run() {
        rank();
        serve_guarantees();
        serve_head();
        serve_rest();
        const bool limits_reservations = std::ranges::any_of(
            queue_.settings_.partitions, [](const Partition& p) { return p.max_reservation.has_value(); });
        if (limits_reservations)
            std::ranges::for_each(ranks_, [this](const Rank& rank) { note_reserving(*rank.entry); });
        for (const JobRef job : emptied_) queue_.stop_waiting(job);
        return std::move(decisions_);
    }

private:
    using Entry = std::pair<const JobRef, Waiting>;

    /// What sorting needs, side by side.
    struct Rank {
        int tier;
        double priority;
        std::size_t arrival;
        Duration length;
        std::int64_t cpus;
        Entry* entry;
        bool served = false;

        [[nodiscard]] bool is_before(const Rank& other) const {
            return std::tie(other.tier, other.priority, arrival) < std::tie(tier, priority, other.arrival);
        }
    };

    [[nodiscard]] Priority priority_of(const Waiting& job) const {
        const PriorityWeights& weights = queue_.settings_.priority;
        const Duration waited = std::max(now_ - job.since, Duration{});
        if (job.in.partition->order == QueueOrder::arrival)
            return {.age = std::max(weights.age, 1.0) * ratio(waited, age_scale)};
        const Duration limit = job.length == Calendar::unlimited ? unlimited_counts_as : job.length;
        return {.fair_share = weights.fair_share * job.in.user->factor,
                .age = weights.age *
                       (weights.max_age
                            ? std::min(ratio(waited, *weights.max_age), 1.0)
                            : to_seconds(waited) / std::sqrt(to_seconds(limit) * to_seconds(age_scale))),
                .size = weights.size * static_cast<double>(job.need[Inventory::cpus]) /
                        queue_.inventory_.topology().cpus.size(),
                .qos = weights.qos * job.qos_factor,
                .nice = static_cast<double>(job.request.nice)};
    }

    Wait dependencies_of(const Entry& entry) {
        const auto& [ref, job] = entry;
        std::size_t met = 0;
        std::size_t hopeless = 0;
        for (const Condition& condition : job.conditions) {
            if (const auto answer = is_met(condition, ref, job)) ++(*answer ? met : hopeless);
        }
        const std::size_t needed = job.request.any_dependency ? 1 : job.conditions.size();
        if (job.conditions.size() - hopeless < needed) decisions_.doomed.push_back(ref);
        return met >= needed ? Wait::none : Wait::dependency;
    }

    /// What keeps a job out of the race altogether.
    Wait obstacle(const Entry& entry) {
        const Waiting& job = entry.second;
        if (job.marks.forced) return Wait::none;
        if (!job.conditions.empty() && dependencies_of(entry) != Wait::none) return Wait::dependency;
        if (job.marks.held) return job.marks.held_by_admin ? Wait::held_by_admin : Wait::held;
        if (job.since > now_ && job.request.begin > now_) return Wait::begin_time;
        return queue_.drained_.empty() ? Wait::none : Wait::drained;
    }

    void rank() {
        if (queue_.settings_.priority.fair_share > 0) queue_.shares(now_);
        ranks_.reserve(queue_.waiting_.size());
        for (Entry& entry : queue_.waiting_) {
            Waiting& job = entry.second;
            job.reserved_for.reset();
            job.reason = job.in.partition == nullptr || job.need.empty() || !queue_.suspended_.empty()
                             ? Wait::unavailable
                             : obstacle(entry);
            if (job.reason != Wait::unavailable) job.priority = priority_of(job);
            if (job.reason != Wait::none) continue;
            ranks_.push_back({job.marks.forced ? std::numeric_limits<int>::max() : job.in.partition->tier,
                              job.priority.total(), ranks_.size(), job.length, job.need[Inventory::cpus],
                              &entry});
        }
    }

    /// A workgroup's jobs go before all others, and have reservations, as far as its share reaches.
    void serve_guarantees() {
        for (const Partition& partition : queue_.settings_.partitions) {
            if (partition.guaranteed_cpus == 0) continue;
            std::vector<Rank> own;
            std::ranges::copy_if(ranks_, std::back_inserter(own), [&](const Rank& rank) {
                return rank.entry->second.in.partition == &partition;
            });
            std::ranges::sort(own, &Rank::is_before);
            std::int64_t reserved = 0;
            for (const Rank& rank : own) {
                Waiting& job = rank.entry->second;
                const auto within_share = [&] {
                    return running_cpus(partition) + reserved + rank.cpus <= partition.guaranteed_cpus;
                };
                while (within_share() && start(rank)) continue;
                if (!within_share()) break;
                if (job.reason == Wait::resources && reserve(job)) reserved += rank.cpus;
                if (job.reason == Wait::resources && !partition.backfill) break;
            }
        }
    }

    [[nodiscard]] std::int64_t running_cpus(const Partition& partition) const {
        std::int64_t cpus = 0;
        for (const auto& [job, running] : queue_.running_)
            cpus += running.in.partition == &partition ? running.holding.cpuset.size() : 0;
        return cpus;
    }

    /// Until the reservations are given out. That takes few jobs of a long queue, so it is not sorted.
    void serve_head() {
        const auto is_after = [](const Rank* a, const Rank* b) { return b->is_before(*a); };
        std::vector<Rank*> heap(ranks_.size());
        std::ranges::transform(ranks_, heap.begin(), [](Rank& rank) { return &rank; });
        std::ranges::make_heap(heap, is_after);
        for (; !heap.empty() && reservations_ < queue_.settings_.reservation_depth; heap.pop_back()) {
            std::ranges::pop_heap(heap, is_after);
            heap.back()->served = true;
            serve(*heap.back());
        }
    }

    /// Only the jobs that might start, or hold others back, are put in order. The others just get their
    /// reasons.
    void serve_rest() {
        std::vector<Rank> contenders;
        for (Rank& rank : ranks_) {
            if (rank.served || !contends(rank)) continue;
            contenders.push_back(rank);
            rank.served = true;
        }
        std::ranges::sort(contenders, &Rank::is_before);
        for (const Rank& rank : contenders) serve(rank);
        backfilling_ = true;
        if (queue_.settings_.backfill_order == BackfillOrder::shortest)
            std::ranges::stable_sort(later_, {}, &Rank::length);
        for (const Rank& rank : std::exchange(later_, {})) start_all(rank);
        for (const Rank& rank : ranks_) {
            if (!rank.served && !rank.entry->second.reserved_for) is_passed_over(rank);
        }
    }

    [[nodiscard]] bool contends(const Rank& rank) const {
        const Waiting& job = rank.entry->second;
        return !job.in.partition->backfill || (now_ - job.since > patience && !job.in.tallies.empty()) ||
               (rank.cpus <= calendar_.free_now()[Inventory::cpus] && limit_within(job, job.need));
    }

    void serve(const Rank& rank) {
        Waiting& job = rank.entry->second;
        const Partition* partition = job.in.partition;
        const bool depth_reached = reservations_ >= queue_.settings_.reservation_depth;
        if (job.reserved_for) {
            if (!partition->backfill) halted_.insert(partition);
        } else if (halted_.contains(partition) || (depth_reached && partition->backfill)) {
            if (is_passed_over(rank) && partition->backfill) later_.push_back(rank);
        } else if (start_all(rank); job.reason == Wait::resources) {
            if (!depth_reached && reserve(job)) ++reservations_;
            if (!partition->backfill && job.reason == Wait::resources) halted_.insert(partition);
        }
    }

    /// Gives a job that is not first in line its reason. True if that is only its priority.
    bool is_passed_over(const Rank& rank) {
        if (has_started(rank)) return false;
        const Wait cap = cap_on(rank, static_cast<int>(rank.cpus));
        rank.entry->second.reason = cap == Wait::none ? Wait::priority : cap;
        return cap == Wait::none;
    }

    [[nodiscard]] bool has_started(const Rank& rank) const { return emptied_.contains(rank.entry->first); }

    [[nodiscard]] int tasks_running(JobKey array) const {
        const auto& running = queue_.running_;
        return static_cast<int>(
            std::distance(running.lower_bound({array, 0}), running.upper_bound({array, Indices::largest})));
    }

    Wait cap_on(const Rank& rank, int cpus) {
        const Waiting& job = rank.entry->second;
        if (job.marks.forced) return Wait::none;
        if (job.request.array_limit > 0 && tasks_running(rank.entry->first.job) >= job.request.array_limit)
            return Wait::array_limit;
        if (job.in.tallies.empty()) return Wait::none;
        const auto granted = queue_.inventory_.rounded_up(cpus);
        for (const Tally* tally : job.in.tallies) {
            const auto elder = claimed_.find(tally);
            if (elder != claimed_.end() && elder->second.is_before(rank)) return Wait::priority;
            const Wait cap = tally->bars(granted, job.request.memory_for(cpus).value_or(Bytes{}));
            if (cap == Wait::none) continue;
            if (cpus == job.request.cpus && now_ - job.since > patience) claimed_.try_emplace(tally, rank);
            return cap;
        }
        return Wait::none;
    }

    void start_all(const Rank& rank) {
        while (start(rank)) continue;
    }

    /// Starts the job, or an array's next task. If it cannot, the job's reason says why.
    bool start(const Rank& rank) {
        Waiting& job = rank.entry->second;
        if (has_started(rank)) return false;
        const Request& request = job.request;
        job.reason = cap_on(rank, request.cpus);
        if (job.reason != Wait::none) return false;
        job.reason = backfilling_ ? Wait::priority : Wait::resources;
        if (!limit_within(job, job.need)) return false;

        const auto free = static_cast<int>(calendar_.free_now()[Inventory::cpus]);
        const int step = request.cpus_of_a_task();
        const int more_tasks = std::max(std::min(request.max_cpus, free) - request.cpus, 0) / step;
        for (int cpus = request.cpus + more_tasks * step; cpus >= request.cpus; cpus -= step) {
            auto holding =
                cap_on(rank, cpus) == Wait::none ? queue_.inventory_.pick(request, cpus) : std::nullopt;
            const auto length = holding ? limit_within(job, holding->amounts) : std::nullopt;
            if (!length) continue;
            grant(*rank.entry, cpus, *std::move(holding), *length);
            return true;
        }
        return false;
    }

    /// How long the job can have `amounts` from now: its whole length, or less if it has a --time-min.
    [[nodiscard]] std::optional<Duration> limit_within(const Waiting& job, const Amounts& amounts) const {
        const WallTime until = calendar_.free_until(amounts);
        if (until >= Calendar::end_of(now_, job.length)) return job.length;
        const Duration window = std::chrono::floor<std::chrono::seconds>(until - now_ - queue_.overrun_);
        if (!job.request.time_min || window < *job.request.time_min) return std::nullopt;
        return std::min<Duration>(window, 3650 * 24h) + queue_.overrun_;
    }

    void grant(Entry& entry, int cpus, Holding holding, Duration length) {
        Waiting& job = entry.second;
        JobRef started = entry.first;
        if (job.is_array) {
            started.task = job.tasks.front();
            job.tasks.erase(started.task);
            --queue_.waiting_tasks_;
            for (Tally* tally : job.in.tallies) --tally->submitted;
        }
        job.reason = Wait::none;
        if (!job.is_array || job.tasks.empty()) emptied_.insert(entry.first);
        const auto limit =
            length == Calendar::unlimited ? std::nullopt : std::optional(length - queue_.overrun_);
        decisions_.grants.push_back({started, cpus, limit, holding.cpuset, holding.devices});
        calendar_.book(now_, length, holding.amounts);
        queue_.run(started, {job.in, std::move(holding), now_, length});
    }

    bool reserve(Waiting& job) {
        if (!horizon_.earliest(job.need, job.length)) {
            job.reason = Wait::unavailable;  // with CPUs offline, it would hold the node empty in vain
            return false;
        }
        const auto& most = job.in.partition->max_reservation;
        if (most && job.marks.reserving_since && now_ - *job.marks.reserving_since >= *most) return false;
        job.reserved_for = calendar_.earliest(job.need, job.length);
        if (job.reserved_for)
            calendar_.book(*job.reserved_for, job.length, queue_.inventory_.rounded_up(job.need));
        return job.reserved_for.has_value();
    }

    void note_reserving(Entry& entry) {
        Waiting& job = entry.second;
        if (!job.in.partition->max_reservation || emptied_.contains(entry.first) ||
            job.reserved_for.has_value() == job.marks.reserving_since.has_value()) {
            return;
        }
        job.marks.reserving_since = job.reserved_for ? std::optional(now_) : std::nullopt;
        decisions_.reserving_since.emplace_back(entry.first, job.marks.reserving_since);
    }

    Queue& queue_;
    WallTime now_;
    Calendar calendar_;
    const Calendar horizon_;   // without this pass's bookings
    std::vector<Rank> ranks_;  // by arrival
    std::vector<Rank> later_;  // for backfill
    int reservations_ = 0;
    std::set<const Partition*> halted_;
    std::map<const Tally*, Rank> claimed_;
    std::set<JobRef> emptied_;
    bool backfilling_ = false;
    Decisions decisions_;
};

Decisions Queue::pass(WallTime now, const CpuSet& online) {
    inventory_.set_online(online);
    return waiting_.empty() ? Decisions{} : Pass(*this, now).run();
}

}  // namespace jw
