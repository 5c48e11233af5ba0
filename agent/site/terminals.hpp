#pragma once

#include <string_view>

#include "agent/model/terms.hpp"

namespace jw {

/// Writes `text`, which must be printable, to each of the user's terminals. One that is stalled is passed
/// over.
void tell_terminals(Uid user, std::string_view text);

}  // namespace jw
