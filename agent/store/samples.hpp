#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/model/sample.hpp"

namespace jw {

/// Packs samples tightly: a column for each field, of differences as varints, deflated. Rates keep two
/// decimals, times milliseconds and sizes 64 KiB, all rounded towards zero.
std::string pack_samples(const std::vector<Sample>& samples);

Result<std::vector<Sample>> unpack_samples(std::string_view packed, std::size_t count);

}  // namespace jw
