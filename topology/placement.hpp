#pragma once

#include <optional>

#include "topology/topology.hpp"

namespace jw {

struct Shape {
    int cpus = 1;
    bool whole_cores = true;
    bool spread = false;  // evenly over the NUMA nodes, for their memory bandwidth
    int per_task = 1;     // a task's CPUs are kept in one socket where they can be
    CpuSet near{};        // the CPUs beside its devices
};

/// At least `shape.cpus` out of `free`. It fails only if there are not so many: all else is preference.
///
/// In order, it prefers CPUs near the job's devices; one kind of core, the fastest first; the smallest cache,
/// NUMA node or socket that holds the job; and of those the fullest, which keeps large holes whole.
std::optional<CpuSet> place(const Topology& topology, const CpuSet& free, const Shape& shape);

/// The NUMA nodes of `cpus`.
std::vector<int> numa_nodes_of(const Topology& topology, const CpuSet& cpus);

/// The node without the cores that hold any of `cpus`.
Topology without(Topology topology, const CpuSet& cpus);

}  // namespace jw
