#pragma once
// Small facts about this machine and this process.

#include <optional>
#include <string>

#include "agent/base/cpuset.hpp"
#include "agent/base/units.hpp"
#include "agent/model/terms.hpp"

namespace jw {

Instant now();
WallTime wall_now();
std::string format_local_time(WallTime time);  // "2026-03-01 14:05:09"

/// Sixteen hexadecimal digits that nobody can guess.
std::string random_word();

std::string host_name();  // without the domain
Result<std::string> boot_id();
Result<CpuSet> online_cpus();

/// Of one thread; 0 is the caller.
Result<CpuSet> affinity_of(Pid tid);
Result<> set_affinity(Pid tid, const CpuSet& cpus);

/// A variable of the environment, unless it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// Where the daemon of the user `uid` keeps things when its settings do not say.
std::string default_socket(Uid uid);
std::string default_state_dir(Uid uid);
std::string default_settings_file(Uid uid);

}  // namespace jw
