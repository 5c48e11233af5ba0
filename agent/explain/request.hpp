#pragma once
// The request to make next time, in the words of the job's own scheduler.

#include <optional>
#include <string>
#include <vector>

#include "agent/model/job.hpp"

namespace jw {

struct Suggestion {
    std::optional<int> cpus{};
    std::optional<Bytes> memory{};
    std::optional<Duration> time{};
    int tasks = 0;  // that share the CPUs
};

/// What would have fitted this run, with a margin. A part that the run does not show is as it was asked.
Suggestion next_request(const Job& job);

/// Lines to paste that ask `scheduler` for it.
std::vector<std::string> request_lines(Scheduler scheduler, const Suggestion& suggestion);

}  // namespace jw
