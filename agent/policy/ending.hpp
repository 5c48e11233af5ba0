#pragma once

#include "agent/model/job.hpp"

namespace jw {

struct Ending {
    JobState state;
    Reason reason;

    bool operator==(const Ending&) const = default;
};

/// Why a job ended, from its exit status and the evidence. Where those do not settle it: Reason::unknown.
Ending judge_ending(const Job& job);

/// The signal that ended the script, or that its exit status passes on in the shell's way, as 128 + N.
std::optional<int> reported_signal(const Exit& exit);

/// The death that the script's exit status reports, if it was seen.
const Death* fatal_death(const Job& job);

bool is_oom_victim(const Job& job, const Death& death);

Reason reason_of(OomScope scope);

}  // namespace jw
