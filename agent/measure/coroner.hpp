#pragma once

#include <deque>
#include <vector>

#include "agent/model/readings.hpp"

namespace jw {

/// Matches the deaths in one job with the signals that caused them.
class Coroner {
public:
    void add(const SignalSent& signal);

    /// The death that `exit` reports, with its sender if a signal of the same number reached that process.
    [[nodiscard]] Death examine(const ThreadExit& exit, Instant job_start) const;

    /// The kernel sent SIGKILL to `pid`. The OOM killer also marks tasks that were dying anyway.
    [[nodiscard]] bool killed_by_kernel(Pid pid) const;

private:
    std::deque<SignalSent> recent_;
};

/// Keeps the first few deaths, which start a failure, and the last few, which end the job.
void record_death(std::vector<Death>& deaths, Death death);

}  // namespace jw
