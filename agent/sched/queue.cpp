// The queue's books. Its decisions are in pass.cpp, and what it tells of them in standing.cpp.

#include "agent/sched/queue.hpp"

#include <algorithm>

namespace jw {

Progress progress_of(const Job& job) {
    if (job.has_ended()) return job.state == JobState::completed ? Progress::succeeded : Progress::failed;
    return job.state == JobState::running && (!job.array || job.array->waiting.empty()) ? Progress::started
                                                                                        : Progress::waiting;
}

void Grant::apply_to(Job& started, WallTime now) const {
    started.state = JobState::running;
    started.started = now;
    started.queued.reserving_since.reset();
    started.queued.forced = false;
    Request& request = started.request;
    if (request.tasks > 0) request.tasks += (cpus - request.cpus) / request.cpus_of_a_task();
    request.cpus = cpus;
    request.dependencies.clear();  // they are met for good, should it be requeued
    request.memory = request.memory_for(cpus);
    request.time_limit = time_limit;
    started.allocation = {
        .cpus = cpuset.size(), .cpuset = cpuset, .memory = request.memory, .devices = devices};
}

Queue::Queue(Topology topology, SchedulerSettings settings, Duration overrun)
    : settings_(std::move(settings)),
      overrun_(overrun),
      inventory_(std::move(topology), settings_),
      fair_share_(settings_.accounts, settings_.priority.half_life) {}

Result<> Queue::check_room(const Job& job) {
    // One user who has filled the queue, or the disk, does not shut the others out.
    constexpr Bytes most_stored = gib(1);
    const FairShare::User& user = fair_share_.user(job.request.account, job.owner.uid, job.owner.name);
    if (std::ssize(waiting_) + std::ssize(running_) >= settings_.max_jobs &&
        user.jobs > settings_.max_jobs / 1000)
        return fail("the queue is full, with {} jobs", settings_.max_jobs);
    if (user.stored + job.launch_size > most_stored)
        return fail("the scripts and environments of your waiting jobs would pass {}",
                    format_size(most_stored))
            .with_hint("submit them as an array");
    const long tasks = job.array ? job.array->size : 1;
    for (const Tally* tally : tallies_.of(job, settings_)) {
        const auto& most = tally->caps.submitted_jobs;
        if (most && tally->submitted + tasks > *most)
            return fail("{} {} submitted jobs, and this would make {}", tally->whose, *most,
                        tally->submitted + tasks);
    }
    return {};
}

Duration Queue::length_of(std::optional<Duration> limit) const {
    return limit ? *limit + overrun_ : Calendar::unlimited;
}

Queue::Membership Queue::membership_of(const Job& job) {
    // Names come and go with jobs, so those that nobody bears are swept out now and then.
    if (namesakes_.size() > 2 * (waiting_.size() + running_.size()) + 100)
        std::erase_if(namesakes_, [](const auto& entry) { return entry.second.empty(); });
    return {named(settings_.partitions, job.request.partition),
            &fair_share_.user(job.request.account, job.owner.uid, job.owner.name),
            tallies_.of(job, settings_), &namesakes_[{job.owner.uid, job.request.name}]};
}

void Queue::count_in(const Membership& in, JobKey job, long tasks) {
    ++in.user->jobs;
    in.namesakes->insert(job);
    for (Tally* tally : in.tallies) tally->submitted += tasks;
}

void Queue::count_out(const Membership& in, JobKey job, long tasks) {
    --in.user->jobs;
    in.namesakes->erase(in.namesakes->find(job));
    for (Tally* tally : in.tallies) tally->submitted -= tasks;
}

void Queue::run(JobRef job, Running running) {
    count_in(running.in, job.job, 1);
    inventory_.take(running.holding);
    for (Tally* tally : running.in.tallies) {
        ++tally->running;
        tally->cpus += running.holding.cpuset.size();
        tally->memory += {static_cast<std::uint64_t>(running.holding.amounts[Inventory::memory])};
    }
    running_.emplace(job, std::move(running));
}

void Queue::add(const Job& job, const Lookup& lookup) {
    remove(job.ref());
    const Request& request = job.request;
    if (job.state == JobState::running && !job.array) {
        run(job.ref(), {membership_of(job), inventory_.holding_of(job), job.started.value_or(job.submitted),
                        length_of(request.time_limit)});
        return;
    }
    const Qos* qos = named(settings_.qos, request.qos);
    Waiting waiting{.marks = job.queued,
                    .since = std::max({job.submitted, request.begin.value_or(WallTime{}),
                                       job.queued.since.value_or(WallTime{})}),
                    .length = length_of(request.time_limit),
                    .qos_factor = qos == nullptr ? 0 : qos->priority,
                    .need = inventory_.need(request, request.cpus).value_or({}),
                    .is_array = job.array.has_value(),
                    .stored = job.launch_size,
                    .tasks = job.array ? Indices::parse(job.array->waiting).value_or({}) : Indices(),
                    .request = request};
    if (waiting.count() == 0) return;
    for (const Dependency& dependency : request.dependencies) {
        const JobRef target = JobRef::parse(dependency.job).value_or(JobRef{});
        const bool on_a_job = dependency.condition != After::namesakes;
        auto progress = on_a_job ? watched_[target].lock() : nullptr;
        if (on_a_job && !progress) watched_[target] = progress = std::make_shared<Progress>(lookup(target));
        waiting.conditions.push_back({dependency.condition, target, std::move(progress)});
    }
    waiting.in = membership_of(job);
    count_in(waiting.in, job.ref().job, waiting.count());
    waiting_tasks_ += waiting.count();
    waiting.in.user->stored += waiting.stored;
    waiting_.emplace(job.ref(), std::move(waiting));
}

void Queue::add(const PastUsage& usage) {
    FairShare::User& user = fair_share_.user(usage.account, usage.uid, usage.user);
    // Usage under an account that the settings have lost is dropped with it.
    if (user.past.account == usage.account) user.past = usage;
}

PastUsage Queue::charge(const Job& job, WallTime end) {
    return fair_share_.charged(fair_share_.user(job.request.account, job.owner.uid, job.owner.name),
                               job.allocation.cpus, job.started.value_or(end), end);
}

void Queue::stop_waiting(JobRef job) {
    if (auto waiting = waiting_.extract(job)) {
        count_out(waiting.mapped().in, job.job, waiting.mapped().count());
        waiting_tasks_ -= waiting.mapped().count();
        waiting.mapped().in.user->stored = waiting.mapped().in.user->stored - waiting.mapped().stored;
        for (Condition& condition : waiting.mapped().conditions) {
            if (std::exchange(condition.progress, nullptr).use_count() == 1) watched_.erase(condition.job);
        }
    }
}

void Queue::remove(JobRef job) {
    stop_waiting(job);
    if (const auto running = running_.extract(job)) {
        const Holding& holding = running.mapped().holding;
        count_out(running.mapped().in, job.job, 1);
        inventory_.give_back(holding);
        for (Tally* tally : running.mapped().in.tallies) {
            --tally->running;
            tally->cpus -= holding.cpuset.size();
            tally->memory =
                tally->memory - Bytes{static_cast<std::uint64_t>(holding.amounts[Inventory::memory])};
        }
    }
}

void Queue::note(JobRef job, Progress progress) {
    const auto found = watched_.find(job);
    if (found == watched_.end()) return;
    if (const auto shared = found->second.lock()) *shared = progress;
}

std::optional<bool> Queue::is_met(const Condition& condition, JobRef job, const Waiting& waiting) {
    if (condition.after == After::namesakes)
        return *waiting.in.namesakes->begin() >= job.job ? std::optional(true) : std::nullopt;
    const Progress progress = *condition.progress;
    if (progress == Progress::forgotten) return true;
    if (progress == Progress::waiting || (progress == Progress::started && condition.after != After::start))
        return std::nullopt;
    return condition.after == After::success
               ? progress == Progress::succeeded
               : condition.after != After::failure || progress == Progress::failed;
}

Calendar Queue::calendar(WallTime now) const {
    // A job without a limit ends after every job that has one, but does end, so that others can queue behind
    // it.
    constexpr Duration distant = 50 * 365 * 24h;
    std::vector<std::pair<WallTime, const Holding*>> ends;
    ends.reserve(running_.size());
    for (const auto& [job, running] : running_) {
        const WallTime end =
            running.length == Calendar::unlimited ? now + distant : running.started + running.length;
        ends.emplace_back(std::max(end, now + 1ns), &running.holding);
    }
    std::ranges::sort(ends);
    Calendar calendar(now, inventory_.free());
    for (const auto& [end, holding] : ends) calendar.release(end, inventory_.returned(*holding));
    return calendar;
}

std::vector<ShareStatus> Queue::shares(WallTime now) {
    fair_share_.forget_running();
    for (const auto& [job, running] : running_)
        running.in.user->running += fair_share_.weight(running.holding.cpuset.size(), running.started, now);
    return fair_share_.update(now);
}

}  // namespace jw
