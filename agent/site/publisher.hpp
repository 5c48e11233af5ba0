#pragma once

#include <map>

#include "agent/guard/services.hpp"

namespace jw {

/// Copies verdicts to the shared directory, where agentctl finds them from a login node. A helper does each
/// write as the job's owner. What has not been written is remembered in the store, so a directory that hangs
/// or is full, or a restart, only delays it.
class Publisher {
public:
    explicit Publisher(Services& services);

    /// An ended job is published, and a running one whenever something has been found or done.
    void offer(const Job& job);

    void tick();
    [[nodiscard]] int backlog() const { return static_cast<int>(waiting_.size()); }

private:
    struct Waiting {
        Instant due{};
        int failures = 0;
        bool in_flight = false;
        bool changed_since = false;
    };

    void write(JobKey key);
    void written(JobKey key, const Result<std::string>& outcome);

    Services& services_;
    std::map<JobKey, Waiting> waiting_;
    std::map<JobKey, std::string> news_;  // of running jobs, as last offered
    int in_flight_ = 0;
    Instant last_complaint_{};
};

}  // namespace jw
