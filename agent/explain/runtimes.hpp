#pragma once

#include <vector>

#include "agent/model/readings.hpp"
#include "agent/model/settings.hpp"

namespace jw {

/// The runtime that owns most of a process's busy threads; failing that, with a hedge, one that is loaded.
std::optional<RuntimeMatch> match_threads(const ProcessFacts& facts, const std::vector<Runtime>& runtimes);

/// The language of a process that is one of a pool.
std::optional<RuntimeMatch> match_pool(const ProcessFacts& facts, const std::vector<Runtime>& runtimes);

}  // namespace jw
