#pragma once

#include "agent/model/job.hpp"

namespace jw {

/// `owner` with its user and group names filled in. The name service can hang, so never call this on the
/// loop.
Owner look_up(Owner owner);

/// Takes on the owner's groups and ids for good. Without root, only succeeds for the caller's own uid.
Result<> become(const Owner& owner);

}  // namespace jw
