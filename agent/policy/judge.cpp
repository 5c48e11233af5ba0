#include "agent/policy/judge.hpp"

#include <algorithm>

namespace jw {

Decision Judge::step(const Policy& policy, const Allocation& allocation, const Sample& sample,
                     Duration run_time) {
    Decision decision;
    if (allocation.cpus > 0) threads_.step(policy.threads, allocation.cpus, sample, run_time, decision);
    memory_.step(policy.memory, allocation.memory, sample, run_time, decision);
    judge_io(policy.io, sample, run_time, decision);
    return decision;
}

void Judge::judge_io(const IoPolicy& policy, const Sample& sample, Duration run_time, Decision& decision) {
    if (io_action_ != policy.action || !policy.limit) io_ = {};
    io_action_ = policy.action;
    if (!io_.open()) io_ladder_ = Ladder();
    if (!policy.limit) return;

    std::optional<double> rate;
    if (sample.io_per_second) rate = sample.io_per_second->real();
    io_.step(sample, rate, policy.limit->real(), window_of(policy.schedule));
    Charge charge{.age = io_.standing_age(), .can_throttle = false};
    if (io_.steady()) charge.kill_age = charge.age;
    if (const auto rung = io_ladder_.climb(policy.action, policy.schedule, charge, sample.elapsed)) {
        decision.steps.push_back({*rung, Reason::io_limit, run_time, policy.action == Rung::observe});
    }
    if (charge.age && io_ladder_.reached() >= Rung::warn) decision.heavy_io = Bytes{1} * io_.mean();
}

void judge_waste(const Policy& policy, Job& job) {
    // A job that was cut short, or kept from its CPUs, has not shown what it needs.
    const Span life = job.usage.timeline.total();
    const bool telling = life.measured >= policy.threads.schedule.warn_after &&
                         life.measured * 2 > life.length && !job.evidence.oom &&
                         !job.has(Finding::memory_overuse);
    const bool hindered = job.has(Finding::starved) || job.has(Finding::bad_binding) ||
                          job.has(Finding::thread_oversubscription);
    const double appetite =
        std::max({life.use().value_or(0), life.busy().value_or(0), ratio(job.usage.cpu_time, job.run_time)});
    job.set(Finding::idle_cpus, telling && !hindered && job.request.cpus > 1 &&
                                    appetite < policy.waste.cpu_share * job.request.cpus);

    const auto needed = job.usage.memory_needed();
    const auto limit = job.scheduler == Scheduler::slurm ? job.request.memory : job.allocation.memory;
    job.set(Finding::unused_memory, telling && needed && limit &&
                                        *needed < *limit * policy.waste.memory_share &&
                                        *limit - *needed >= policy.waste.memory_floor);
}

}  // namespace jw
