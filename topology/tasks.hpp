#pragma once

#include <vector>

#include "topology/topology.hpp"

namespace jw {

struct TaskShape {
    int tasks = 1;
    int cpus_each = 1;
    bool whole_cores = false;  // a core for each of those CPUs
    bool cyclic = false;       // the sockets take turns; otherwise tasks fill one after the other
};

/// CPUs of its own for each task, out of `free`, each within one socket where it can be. Nothing if they do
/// not fit.
std::vector<CpuSet> lay_out(const Topology& topology, const CpuSet& free, const TaskShape& shape);

/// All the CPUs of the cores, or of the sockets, that `cpus` touch.
CpuSet whole_cores_of(const Topology& topology, const CpuSet& cpus);
CpuSet whole_sockets_of(const Topology& topology, const CpuSet& cpus);

}  // namespace jw
