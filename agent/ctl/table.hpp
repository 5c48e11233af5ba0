#pragma once

#include <string>
#include <vector>

namespace jw {

using Rows = std::vector<std::vector<std::string>>;

/// Columns as wide as their contents. A heading that starts with '>' aligns its column to the right.
std::string format_table(const std::vector<std::string>& headings,
                         const std::vector<std::vector<std::string>>& rows);

}  // namespace jw
