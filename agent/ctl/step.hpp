#pragma once

#include "agent/script/wishes.hpp"

namespace jw {

/// Whether this process is in one of jobwarden's own jobs.
bool inside_a_job();

enum class StepKind {
    nested,     // in a script, or in a shell of the job's
    outermost,  // all that an interactive job does
    shell,      // the same, but one unbound process, which may start steps itself
};

/// Starts the tasks of a step as children, each on CPUs of its own, and returns the highest of their exit
/// statuses. Each byte from `user`, if that is open, is a signal for them; its end is a hang-up.
Result<int> run_step(const Wishes& wishes, const std::vector<std::string>& command, StepKind kind,
                     int user = -1);

}  // namespace jw
