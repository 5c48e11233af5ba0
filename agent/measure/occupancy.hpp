#pragma once

#include <map>
#include <vector>

#include "agent/measure/load.hpp"

namespace jw {

/// Who ran on which CPU in one tick. A thread counts on the CPU where the sweep found it.
class Occupancy {
public:
    Occupancy(std::vector<Share> active, const std::map<JobKey, Footing>& footings, Duration elapsed);

    /// Adds to `load` where the job's busy threads sit, and how far others crowd it.
    void describe(JobKey job, JobLoad& load) const;

private:
    struct Load {
        Duration ran{};
        Duration pressed{};  // ran, or wanted to for most of the tick
    };

    [[nodiscard]] Load load_of(const Share& share) const;
    [[nodiscard]] std::vector<ProcessLoad> crowders(JobKey job, const CpuSet& usable) const;

    std::vector<Share> active_;  // ordered by job
    const std::map<JobKey, Footing>& footings_;
    Duration elapsed_;
    std::vector<Load> by_cpu_;
};

}  // namespace jw
