#pragma once
// The calls that change something. `caller` has its names.

#include "agent/daemon/daemon.hpp"
#include "agent/wire/messages.hpp"

namespace jw {

Result<Reply> submit(Daemon& daemon, const Call& call, const Owner& caller);

/// Cancels, holds, releases, requeues, forces or signals a job that is the caller's to command, or each task
/// of an array that the order fits.
Result<Reply> command_job(Daemon& daemon, const Call& call, const Job& job, const Owner& caller);

Result<Reply> drain(Daemon& daemon, const Call& call, const Owner& caller);

/// Root, and the daemon's own user.
bool is_admin(const Owner& caller);

}  // namespace jw
