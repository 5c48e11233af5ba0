#pragma once

#include <string>

#include "agent/model/job.hpp"
#include "agent/os/fd.hpp"

namespace jw {

Result<Fd> connect_to(const std::string& path);

/// A non-blocking listener that every user may connect to. Replaces a dead daemon's socket, and nothing else.
Result<Fd> listen_on(const std::string& path);

/// Who is at the other end, by the kernel's word. The names are left empty.
Result<Owner> peer_of(int connection);

}  // namespace jw
