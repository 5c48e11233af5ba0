#pragma once
// What agentctl says beside its output, under the name that it was called by.

#include <string_view>

#include "agent/base/result.hpp"

namespace jw {

/// "agentctl", or that of a front.
std::string_view program_name();

void inform(std::string_view text);
void warn(std::string_view text);
void complain(const Error& error);

/// To standard output, at once. A reader that has gone is no error.
Result<> print(std::string_view text);

}  // namespace jw
