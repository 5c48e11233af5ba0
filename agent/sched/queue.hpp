#pragma once

#include <map>
#include <vector>

#include "agent/model/job.hpp"
#include "topology/topology.hpp"

namespace jw {

struct Grant {
    JobKey job{};
    CpuSet cpuset{};
};

/// Hands out one node's cores and memory in order of arrival.
class Queue {
public:
    explicit Queue(Topology topology) : topology_(std::move(topology)) {}

    /// Refuses a request that even the empty node could not meet.
    [[nodiscard]] Result<> check(const Request& request) const;

    void enqueue(JobKey job, const Request& request);

    /// Books what a job from before a restart already holds.
    void occupy(JobKey job, const Allocation& allocation);

    /// Returns a job that was granted, but could not be started, to its place.
    void put_back(JobKey job) { waiting_.insert(running_.extract(job)); }

    /// Takes a job off the queue, or frees what it holds.
    void release(JobKey job);

    /// Books and returns the jobs that can start now on `online` CPUs. None overtakes one that must wait.
    std::vector<Grant> dispatch(const CpuSet& online);

    [[nodiscard]] const Topology& topology() const { return topology_; }
    [[nodiscard]] CpuSet free_cpus() const;
    [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }

private:
    struct Claim {
        int cpus = 0;
        Bytes memory{};
        CpuSet cpuset{};
    };

    [[nodiscard]] Bytes free_memory() const;

    Topology topology_;
    std::map<JobKey, Claim> waiting_;  // keys rise with arrival
    std::map<JobKey, Claim> running_;
};

}  // namespace jw
