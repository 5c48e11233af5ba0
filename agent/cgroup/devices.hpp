#pragma once

#include <string>
#include <vector>

#include "agent/cgroup/cgroup.hpp"

namespace jw {

bool is_device_file(const std::string& path);
/// Keeps the cgroup's processes from opening these devices, under any name. What is no device is passed over.
Result<> deny_devices(const Cgroup& cgroup, const std::vector<std::string>& files);

}  // namespace jw
