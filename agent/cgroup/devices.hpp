#pragma once

#include <string>
#include <vector>

#include "agent/cgroup/cgroup.hpp"

namespace jw {

/// Keeps the cgroup's processes from opening these devices, under any name. A file that is missing is passed
/// over; one that is no device is an error.
Result<> deny_devices(const Cgroup& cgroup, const std::vector<std::string>& files);

}  // namespace jw
