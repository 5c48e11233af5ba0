#pragma once

#include "agent/ctl/command.hpp"
#include "agent/explain/story.hpp"

namespace jw {

/// Asks the daemon, if there is one, and the shared directory; with no verdict in either, Slurm.
Result<Story> look_up_job(const Invocation& given);

/// The options that say where to look.
std::vector<Option> lookup_options();

}  // namespace jw
