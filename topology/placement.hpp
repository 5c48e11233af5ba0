#pragma once

#include <optional>

#include "topology/topology.hpp"

namespace jw {

/// Whole cores out of `free` with at least `cpus` hardware threads, or nothing if they are not to be had.
/// They come from the fullest socket that can hold them, which keeps empty sockets whole for large jobs.
/// A job that fits no socket spans as few as it can.
std::optional<CpuSet> place(const Topology& topology, const CpuSet& free, int cpus);

}  // namespace jw
