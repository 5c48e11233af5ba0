#pragma once

#include "agent/model/recording.hpp"
#include "agent/policy/memory.hpp"
#include "agent/policy/threads.hpp"

namespace jw {

/// The policy for one job: samples in, decisions out. It reads no clock and touches nothing, so the daemon,
/// `agentctl replay` and the tests all run this same code.
class Judge {
public:
    void resume_throttle(bool held_back) { threads_.resume_throttle(held_back); }

    /// `run_time` is the job's age at the end of the sample.
    Decision step(const Policy& policy, const Allocation& allocation, const Sample& sample,
                  Duration run_time);

private:
    void judge_io(const IoPolicy& policy, const Sample& sample, Duration run_time, Decision& decision);

    ThreadRule threads_;
    MemoryRule memory_;
    Episode io_;
    Ladder io_ladder_;
    std::optional<Rung> io_action_;
};

/// Sets or clears `idle_cpus` and `unused_memory`, which rest on the job's whole life so far.
void judge_waste(const Policy& policy, Job& job);

}  // namespace jw
