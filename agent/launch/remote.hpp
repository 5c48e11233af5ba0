#pragma once
// The way to jobwarden-launcher, which starts supervisors in a systemd unit of their own. It runs on through
// upgrades, so both questions and their answers are for ever.

#include <string>

#include "agent/launch/spool.hpp"

namespace jw {

/// Starts the supervisor of `spool` as a child of the calling process, and records it as the spool's root.
Result<> start_supervisor(const std::string& helper, const Spool& spool);

/// Has the launcher at `socket` do that.
Result<> start_supervisor_through(const std::string& socket, const Spool& spool);

/// The cgroups that systemd delegated to the launcher at `socket`, in the form of /proc/PID/cgroup.
Result<std::string> delegated_cgroups(const std::string& socket);

}  // namespace jw
