// What the queue tells of itself.

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/sched/queue.hpp"

namespace jw {
namespace {

/// Planning further ahead than this takes long, and would be a guess.
constexpr int most_planned = 500;
constexpr Duration beyond_any_limit = 20 * 365 * 24h;

std::optional<WallTime> unless_distant(std::optional<WallTime> start, WallTime from) {
    return start && *start - from < beyond_any_limit ? start : std::nullopt;
}

}  // namespace

std::optional<Standing> Queue::standing(JobRef job) const {
    const auto found = waiting_.find(job);
    if (found == waiting_.end()) return std::nullopt;
    const Waiting& waiting = found->second;
    return Standing{waiting.reason, waiting.priority, unless_distant(waiting.reserved_for, waiting.since),
                    waiting.reserved_for.has_value()};
}

std::string Queue::describe(const Waiting& job) const {
    switch (job.reason) {
    case Wait::none: return "it is about to start";
    case Wait::dependency: return "it depends on other jobs";
    case Wait::held: return "it is held";
    case Wait::held_by_admin: return "an admin holds it";
    case Wait::begin_time: return "it asked to begin later";
    case Wait::drained: return "the node is drained: " + drained_;
    case Wait::array_limit:
        return fmt::format("its array may run {} at a time", count_of(job.request.array_limit, "task"));
    case Wait::unavailable:
        if (!suspended_.empty()) return suspended_;
        if (job.in.partition == nullptr)
            return fmt::format("its partition {} is no longer in the settings", job.request.partition);
        return job.need.empty() ? inventory_.need(job.request, job.request.cpus).error().what
                                : "too few of the node's CPUs are online";
    case Wait::cpu_cap:
    case Wait::memory_cap:
    case Wait::job_cap:
        for (const Tally* tally : job.in.tallies) {
            const int cpus = inventory_.rounded_up(job.request.cpus);
            if (tally->bars(cpus, job.request.memory.value_or(Bytes{})) == job.reason)
                return tally->describe(job.reason);
        }
        return "it was at a cap";
    case Wait::priority:
    case Wait::resources: break;
    }
    const std::string lacking = inventory_.shortage(job.need);
    if (!lacking.empty()) return "it needs " + lacking;
    return job.in.partition->backfill
               ? "what is free now is kept for a job of higher priority, which it might delay"
               : "an earlier job of its partition waits, and that has no backfill";
}

std::optional<WallTime> Queue::expected_start(JobRef job, WallTime now, int& ahead) const {
    const auto order = [](const Waiting* w) {
        return std::tuple(w->marks.forced, w->in.partition->tier, w->priority.total());
    };
    const Waiting& own = waiting_.at(job);
    std::vector<const Waiting*> before;
    for (const auto& [other, waiting] : waiting_) {
        const bool in_the_race = waiting.reason == Wait::priority || waiting.reason == Wait::resources;
        if (in_the_race && std::pair(order(&waiting), job) > std::pair(order(&own), other))
            before.push_back(&waiting);
    }
    std::ranges::stable_sort(before, std::greater(), order);
    long tasks = 0;
    for (const Waiting* waiting : before) tasks += waiting->count();
    ahead = static_cast<int>(std::min<long>(tasks, std::numeric_limits<int>::max()));
    if (own.reserved_for || ahead > most_planned) return own.reserved_for;

    Calendar plan = calendar(now);
    for (const Waiting* waiting : before) {
        for (long task = 0; task < waiting->count(); ++task) {
            if (const auto start = plan.earliest(waiting->need, waiting->length))
                plan.book(*start, waiting->length, inventory_.rounded_up(waiting->need));
        }
    }
    return plan.earliest(own.need, own.length);
}

std::optional<Standing> Queue::explain(JobRef job, WallTime now) {
    std::optional<Standing> found = standing(job);
    if (!found) return found;
    const Waiting& waiting = waiting_.at(job);
    found->detail = describe(waiting);
    if (waiting.reason == Wait::begin_time) found->expected_start = waiting.request.begin;
    for (const Condition& condition : waiting.conditions) {
        if (is_met(condition, job, waiting)) continue;
        const JobRef other = condition.progress ? condition.job : JobRef{*waiting.in.namesakes->begin()};
        found->waits_for.push_back(other.str());
    }
    if (waiting.reason != Wait::priority && waiting.reason != Wait::resources) return found;

    const auto start = expected_start(job, now, found->ahead);
    found->expected_start = unless_distant(start, now);
    if (inventory_.shortage(waiting.need).empty()) return found;
    for (const auto& [other, running] : running_) {
        if (!found->expected_start || Calendar::end_of(running.started, running.length) <= start)
            found->waits_for.push_back(other.str());
    }
    return found;
}

std::vector<PartitionStatus> Queue::partitions(WallTime now) const {
    std::vector<PartitionStatus> all;
    all.reserve(settings_.partitions.size());
    for (const Partition& partition : settings_.partitions) {
        const Limits& limits = partition.limits;
        const auto& node_time = settings_.limits.max_time;
        all.push_back({partition.name, all.empty(), partition.tier,
                       limits.max_time && node_time ? std::min(limits.max_time, node_time)
                                                    : std::max(limits.max_time, node_time),
                       limits.total.cpus, limits.per_user.cpus, partition.workgroup,
                       partition.guaranteed_cpus});
        all.back().groups = partition.access.groups;
    }
    const auto status_of = [&](const Membership& in) -> PartitionStatus& {
        return all[static_cast<std::size_t>(in.partition - settings_.partitions.data())];
    };
    for (const auto& [job, waiting] : waiting_) {
        if (waiting.in.partition == nullptr) continue;
        PartitionStatus& status = status_of(waiting.in);
        status.pending += waiting.count();
        status.pending_cpus += waiting.count() * waiting.request.cpus;
        status.reserved_cpus += waiting.reserved_for ? waiting.request.cpus : 0;
        if (waiting.reason == Wait::priority || waiting.reason == Wait::resources)
            status.longest_wait = std::max(status.longest_wait, now - waiting.since);
    }
    for (const auto& [job, running] : running_) {
        if (running.in.partition == nullptr) continue;
        ++status_of(running.in).running;
        status_of(running.in).running_cpus += running.holding.cpuset.size();
    }
    return all;
}

}  // namespace jw
