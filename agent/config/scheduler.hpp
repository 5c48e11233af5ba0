#pragma once

#include "agent/config/section.hpp"
#include "agent/model/scheduling.hpp"

namespace jw {

/// [scheduler], [priority], [partition.*], [qos.*], [account.*], [resource.*] and [[device]] of the file's
/// `root`.
void read_scheduler(Section& root, SchedulerSettings& settings);

}  // namespace jw
