#pragma once

#include "agent/model/job.hpp"

namespace jw {

/// What the policy needs to know of a job besides its samples.
struct RecordedJob {
    JobKey key{};
    std::string id{};
    std::string name{};
    Owner owner{};
    std::string partition{};
    Allocation allocation{};
};

/// Consecutive samples of one job.
struct Clip {
    RecordedJob job{};
    Duration from{};  // the job's age when the first sample began
    std::vector<Sample> samples{};
};

}  // namespace jw
