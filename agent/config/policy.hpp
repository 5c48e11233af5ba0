#pragma once

#include "agent/config/section.hpp"
#include "agent/model/settings.hpp"

namespace jw {

/// Reads [policy] and all below it. The partitions must have been read.
void read_policies(Section section, Settings& settings);

}  // namespace jw
