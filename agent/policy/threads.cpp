#include "agent/policy/threads.hpp"

#include <algorithm>

namespace jw {
namespace {

/// One tick, read against the job's allocation.
struct Tick {
    const ThreadPolicy& policy;
    int cpus;
    const CpuSample& cpu;
    bool held_back;

    [[nodiscard]] int capacity() const { return std::min(cpus, cpu.usable_cpus); }
    [[nodiscard]] bool fills() const { return cpu.use >= policy.fill * cpus; }
    [[nodiscard]] bool crowded() const { return cpu.crowding > policy.crowding * cpus; }
    [[nodiscard]] bool short_changed() const { return !held_back && cpu.use < policy.fill * capacity(); }

    /// The CPUs that it takes, or would take without our throttle.
    [[nodiscard]] std::optional<double> appetite() const {
        if (!held_back) return cpu.use;
        if (cpu.busy) return cpu.busy;
        // Busy threads are unknown, but a job that still presses against the throttle has not mended.
        return fills() ? policy.use_limit(cpus) + 1 : cpu.use;
    }

    /// The busy threads that are the job's own fault. A victim's threads wait too, so waiting alone is none.
    [[nodiscard]] std::optional<double> culpable_threads() const {
        if (!cpu.busy) return std::nullopt;
        const bool culpable = held_back || cpu.use > policy.use_limit(cpus) || (fills() && !crowded());
        return culpable ? *cpu.busy : 0.0;
    }

    [[nodiscard]] bool starved() const {
        const double wanted = std::min<double>(cpu.demand.value_or(0), capacity());
        return short_changed() && crowded() && wanted - cpu.use >= 0.25 * capacity();
    }

    [[nodiscard]] bool pinned() const {
        const bool queued = cpu.busy_cpus > 0 && cpu.busy.value_or(0) >= cpu.busy_cpus + 0.5;
        const bool fills_those = cpu.use >= 0.75 * cpu.busy_cpus && cpu.use < cpu.busy_cpus + 0.5;
        return short_changed() && !crowded() && queued && fills_those && cpu.busy_cpus < capacity();
    }
};

}  // namespace

Duration window_of(const Schedule& schedule) {
    return std::min<Duration>(schedule.warn_after, 1min);
}

void ThreadRule::resume_throttle(bool held_back) {
    ladder_ = Ladder(Rung::throttle);
    held_back_ = held_back;
    (held_back ? excess_ : overload_).reopen();
}

void ThreadRule::step(const ThreadPolicy& policy, int cpus, const Sample& sample, Duration run_time,
                      Decision& decision) {
    follow_action(policy.action);
    judge_offence(policy, cpus, sample, run_time, decision);
    judge_waiting(policy, cpus, sample, run_time, decision);
}

/// A new action starts the clocks again: a job is not killed on a warning that promised something milder.
void ThreadRule::follow_action(Rung action) {
    if (action_ == action) return;
    const bool was_throttling = action_.value_or(Rung::throttle) >= Rung::throttle;
    const bool keep_throttle =
        was_throttling && ladder_.reached() >= Rung::throttle && action >= Rung::throttle;
    const bool held_back = held_back_;
    *this = {};
    action_ = action;
    if (keep_throttle) resume_throttle(held_back);
}

void ThreadRule::judge_offence(const ThreadPolicy& policy, int cpus, const Sample& sample, Duration run_time,
                               Decision& decision) {
    std::optional<double> appetite;
    std::optional<double> culpable;
    if (sample.cpu) {
        const Tick tick{policy, cpus, *sample.cpu, sample.held_back};
        appetite = tick.appetite();
        culpable = tick.culpable_threads();
    }
    excess_.step(sample, appetite, policy.use_limit(cpus), window_of(policy.schedule));
    overload_.step(sample, culpable, policy.busy_limit(cpus), window_of(policy.schedule));
    if (!excess_.open() && !overload_.open()) {
        ladder_ = Ladder();
        held_back_ = false;
        return;
    }

    const Charge charge{.age = std::max(excess_.standing_age(), overload_.standing_age()),
                        .kill_age = overload_.steady() ? overload_.standing_age() : std::nullopt};
    const bool observing = policy.action == Rung::observe;
    if (const auto rung = ladder_.climb(policy.action, policy.schedule, charge, sample.elapsed)) {
        decision.steps.push_back({*rung, Reason::thread_oversubscription, run_time, observing});
    }
    decision.throttle_cpu = !observing && ladder_.reached() >= Rung::throttle;
    // Once we hold its use down, only its busy threads can show that it has mended.
    held_back_ = decision.throttle_cpu && (held_back_ || excess_.open());
    decision.held_back = held_back_;
    decision.suspect_threads = charge.age.has_value();
    if (charge.age && ladder_.reached() >= Rung::warn) {
        decision.oversubscription = (overload_.standing() ? overload_ : excess_).evidence(run_time);
    }
}

void ThreadRule::judge_waiting(const ThreadPolicy& policy, int cpus, const Sample& sample, Duration run_time,
                               Decision& decision) {
    const auto judge = [&](Episode& episode, bool (Tick::*holds)() const) -> std::optional<CpuEvidence> {
        std::optional<double> value;
        if (sample.cpu && sample.cpu->demand) {
            value = (Tick{policy, cpus, *sample.cpu, sample.held_back}.*holds)() ? 1 : 0;
        }
        episode.step(sample, value, 0.5, window_of(policy.schedule));
        const bool sustained = episode.standing() && episode.age() >= policy.schedule.warn_after;
        if (!sustained || decision.throttle_cpu) return std::nullopt;
        return episode.evidence(run_time);
    };
    decision.starvation = judge(starved_, &Tick::starved);
    decision.bad_binding = judge(pinned_, &Tick::pinned);
}

}  // namespace jw
