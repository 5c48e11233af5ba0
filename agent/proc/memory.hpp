#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "agent/model/evidence.hpp"

namespace jw {

/// A process's heap by its numa_maps. Never more than its share: pages given back are clean, and each mapping
/// is split among as many as share its most shared page.
Bytes least_heap(std::string_view numa_maps);

/// The memory of these processes together, each page and each address space once. It walks their page
/// tables and can hang, so it runs off the loop. Files in tmpfs that nobody maps are invisible to it.
std::optional<MemoryUse> proportional_memory(const std::vector<Pid>& pids);

/// The largest files in /dev/shm that `owner` has changed since `since`. tmpfs never blocks.
std::vector<MemoryHolder> tmpfs_files(Uid owner, WallTime since);

}  // namespace jw
