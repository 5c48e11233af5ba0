#pragma once

#include <string>
#include <vector>

#include "agent/model/job.hpp"

namespace jw {

/// All that is known of a job, from every node that it ran on.
struct Story {
    Job lead{};  // the node where it went wrong
    std::vector<Job> others{};
    std::string source{};  // "daemon" or "verdict_dir"; "scontrol" or "sacct" if there is no verdict

    [[nodiscard]] bool has_verdict() const { return source == "daemon" || source == "verdict_dir"; }
};

/// Of `records`, which must not be empty, keeps the first from each node and those of the job's latest run.
Story tell_story(std::vector<Job> records, std::string source);

}  // namespace jw
