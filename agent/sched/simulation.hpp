#pragma once

#include <functional>

#include "agent/model/scheduling.hpp"
#include "agent/sched/swf.hpp"

namespace jw {

struct Simulated {
    long jobs = 0;
    long refused = 0;
    std::string first_refusal{};
    Duration mean_wait{};
    Duration max_wait{};
    double mean_bounded_slowdown = 0;  // of max(1, (wait + run) / max(run, 10 s))
    double utilisation = 0;
};

enum class TextbookPolicy { fcfs, easy };
constexpr auto names(TextbookPolicy /*tag*/) {
    return std::array{"fcfs", "easy"};
}

SchedulerSettings settings_for(TextbookPolicy policy);

/// Runs a log through the daemon's own admission and queue, on a node of `cpus` like cores. `progress` hears
/// how many jobs have been submitted.
Simulated simulate(const std::vector<LoggedJob>& log, int cpus, const SchedulerSettings& settings,
                   const std::function<void(std::size_t)>& progress);

}  // namespace jw
