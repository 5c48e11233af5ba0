#pragma once

#include <string>
#include <vector>

#include "agent/model/status.hpp"
#include "topology/topology.hpp"

namespace jw {

/// The node in 80 columns: a box for each core, by socket, NUMA node and shared cache, with the job that
/// holds it.
std::string draw_topology(const Topology& topology, const std::vector<JobSummary>& running);

}  // namespace jw
