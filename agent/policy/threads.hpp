#pragma once

#include "agent/model/settings.hpp"
#include "agent/policy/decision.hpp"
#include "agent/policy/episode.hpp"
#include "agent/policy/ladder.hpp"

namespace jw {

/// How long a sliding window is under `schedule`.
Duration window_of(const Schedule& schedule);

/// Judges a job's use of CPUs: oversubscription, which is punished, and the two kinds of waiting that
/// look like it and never are.
class ThreadRule {
public:
    /// Picks up a throttle that an earlier daemon applied. The clocks start again.
    void resume_throttle(bool held_back);

    void step(const ThreadPolicy& policy, int cpus, const Sample& sample, Duration run_time,
              Decision& decision);

private:
    void follow_action(Rung action);
    void judge_offence(const ThreadPolicy& policy, int cpus, const Sample& sample, Duration run_time,
                       Decision& decision);
    void judge_waiting(const ThreadPolicy& policy, int cpus, const Sample& sample, Duration run_time,
                       Decision& decision);

    Episode excess_;    // it takes its neighbours' CPUs
    Episode overload_;  // it keeps far more threads busy than it has CPUs, and nobody else is to blame
    Episode starved_;
    Episode pinned_;
    Ladder ladder_;
    std::optional<Rung> action_;
    bool held_back_ = false;
};

}  // namespace jw
