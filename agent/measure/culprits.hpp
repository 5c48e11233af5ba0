#pragma once

#include <vector>

#include "agent/measure/load.hpp"

namespace jw {

/// The processes behind a job's busy threads, grouped by name, the busiest group first. None for the tick in
/// which they end, when what is left is not to blame.
std::vector<Culprit> find_culprits(const JobLoad& load);

/// The processes with the most resident memory, the largest first.
std::vector<MemoryHolder> find_memory_holders(const JobLoad& load);

}  // namespace jw
