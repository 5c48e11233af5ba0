#pragma once

#include <string>

#include "topology/topology.hpp"

namespace jw {

/// This machine, as far as the calling process's cpuset and affinity reach.
Result<Topology> discover_topology();

/// All of this machine, as another scheduler sees it.
Result<Topology> discover_whole_machine();

/// Another machine: the path of an hwloc XML file, or a synthetic description such as "pack:2 core:8 pu:2".
Result<Topology> load_topology(const std::string& description);

}  // namespace jw
