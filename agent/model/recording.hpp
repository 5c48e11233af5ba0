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
    Scheduler scheduler = Scheduler::jobwarden;

    static RecordedJob of(const Job& job) {
        return {job.key,        job.id,       job.request.name, job.owner, job.request.partition,
                job.allocation, job.scheduler};
    }
};

/// Consecutive samples of one job.
struct Clip {
    RecordedJob job{};
    Duration from{};  // the job's age when the first sample began
    std::vector<Sample> samples{};
};

}  // namespace jw
