#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/model/status.hpp"

namespace jw {

/// All that a scrape shows. The daemon publishes one after each tick, so a scrape never waits for the daemon,
/// and costs it nothing.
struct Snapshot {
    struct RunningJob {
        JobSummary summary{};
        Duration cpu_time{};
        Duration demand_time{};
        std::optional<Bytes> memory_limit{};
    };

    NodeStatus node{};
    std::vector<RunningJob> jobs{};
    std::map<std::pair<Rung, Reason>, std::uint64_t> actions{};
    Duration tick_time{};
    std::uint64_t store_errors = 0;
};

/// Serves /metrics from its own threads.
class Exporter {
public:
    /// `address` is HOST:PORT; port 0 takes any that is free.
    static Result<std::unique_ptr<Exporter>> start(const std::string& address);
    virtual ~Exporter() = default;

    virtual void publish(Snapshot snapshot) = 0;
    [[nodiscard]] virtual std::string url() const = 0;
};

}  // namespace jw
