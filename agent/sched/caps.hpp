#pragma once

#include <map>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/model/scheduling.hpp"
#include "agent/model/standing.hpp"

namespace jw {

/// The limits that one job is under, with the name of each for messages: "partition long".
struct Scope {
    std::string name;
    const Limits* limits;
};

/// The job's QOS and partition, where they exist, and then the node.
std::vector<Scope> scopes_of(const Request& request, const SchedulerSettings& settings);

/// The work under one set of caps.
struct Tally {
    std::string whose{};  // "partition long allows each user"
    Caps caps{};
    long submitted = 0;
    int running = 0;
    int cpus = 0;
    Bytes memory{};

    /// The cap that one more running job would pass, or none.
    [[nodiscard]] Wait bars(int more_cpus, Bytes more_memory) const;
    [[nodiscard]] std::string describe(Wait cap) const;
};

class Tallies {
public:
    /// Those that the job counts in. The pointers stay good.
    std::vector<Tally*> of(const Job& job, const SchedulerSettings& settings);

private:
    std::map<std::pair<std::string, std::uint32_t>, Tally> tallies_;
};

}  // namespace jw
