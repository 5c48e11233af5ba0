#pragma once

#include <map>
#include <string>
#include <string_view>

namespace jw::test {

/// Each takes any bytes through one of our parsers, and what it accepts through the code that comes next. The
/// directory of that name under corpus/ has its seeds, and the inputs that once broke it.
const std::map<std::string, void (*)(std::string_view)>& fuzz_targets();

}  // namespace jw::test
