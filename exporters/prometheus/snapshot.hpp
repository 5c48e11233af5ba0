#pragma once

#include <map>
#include <memory>
#include <vector>

#include "agent/model/settings.hpp"
#include "agent/model/status.hpp"
#include "topology/topology.hpp"

namespace jw {

/// What the metrics show of one job.
struct JobReadings {
    JobSummary summary{};
    Duration cpu_time{};
    Duration demand_time{};
    std::optional<int> threads{};
    std::optional<Duration> time_limit{};
    Bytes read{};
    Bytes written{};
    std::vector<Rung> actions{};

    static JobReadings of(const Job& job, JobSummary summary);
};

/// All that a scrape shows. The daemon publishes one after each tick, so a scrape never waits for the daemon.
struct Snapshot {
    MetricsSettings settings{};
    NodeStatus node{};
    std::shared_ptr<const Topology> topology{};
    std::vector<JobReadings> jobs{};  // those that run
    std::map<std::pair<Rung, Reason>, std::uint64_t> actions{};
    std::map<std::pair<JobState, Reason>, std::uint64_t> endings{};
    std::map<std::string, Starts> starts{};  // by partition
    std::chrono::steady_clock::time_point taken = std::chrono::steady_clock::now();
    Duration idle_for{};
    Duration tick_time{};
    std::uint64_t store_errors = 0;
    Bytes store_size{};
};

}  // namespace jw
