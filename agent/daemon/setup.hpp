#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/model/settings.hpp"
#include "agent/os/fd.hpp"

namespace jw {

/// Sets the signal mask, the umask and the limit on descriptors, and locks memory. Returns the limit that
/// jobs should get back.
std::int64_t prepare_process();

/// Creates the directory if need be, checks that nobody else can write to it, and locks out other daemons.
Result<Fd> claim_state_dir(const std::string& path);

/// Puts the running values of the settings that need a restart back into `next`. Returns those that differed.
std::vector<std::string> keep_fixed_settings(const Settings& running, Settings& next);

}  // namespace jw
