#pragma once

#include <optional>
#include <vector>

#include "agent/model/evidence.hpp"

namespace jw {

/// The memory of these processes together, each page and each address space once. It walks their page
/// tables and can hang, so it runs off the loop. Files in tmpfs that nobody maps are invisible to it.
std::optional<MemoryUse> proportional_memory(const std::vector<Pid>& pids);

/// The largest files in /dev/shm that `owner` has changed since `since`. tmpfs never blocks.
std::vector<MemoryHolder> tmpfs_files(Uid owner, WallTime since);

}  // namespace jw
