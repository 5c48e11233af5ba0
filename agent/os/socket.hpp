#pragma once

#include <array>
#include <string>

#include "agent/model/job.hpp"
#include "agent/os/fd.hpp"

namespace jw {

/// A path that starts with @ is in the abstract namespace, and leaves no file behind.
Result<Fd> connect_to(const std::string& path);

/// A non-blocking listener that every user may connect to. Replaces a dead daemon's socket, and nothing else.
Result<Fd> listen_on(const std::string& path);

/// Who is at the other end, by the kernel's word. The names are left empty.
Result<Owner> peer_of(int connection);

Result<> send_descriptors(const Fd& connection, const std::array<int, 3>& descriptors);
Result<std::array<Fd, 3>> receive_descriptors(const Fd& connection);

}  // namespace jw
