#pragma once

#include <vector>

#include "agent/model/readings.hpp"

namespace jw {

/// Looks at what a process has loaded, and at who started its busy threads. It reads the process's memory
/// map and executable, which can hang, so it runs off the loop. What cannot be read is left out.
ProcessFacts inspect_process(Pid pid, const std::vector<Pid>& busy_threads);

}  // namespace jw
