#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/script/wishes.hpp"

namespace jw {

constexpr std::size_t largest_script = 4U << 20U;

/// A script as it was meant: without a byte-order mark, and with LF line ends if it was saved with others.
Result<std::string> clean_script(std::string_view text);

/// Reads the directives before the script's first command. Of several dialects it takes that of `wishes`, if
/// that is one of them, and otherwise Slurm's before LSF's before PBS's. `file` names the script in messages.
Result<> read_directives(std::string_view script, std::string_view file, Wishes& wishes);

/// Refuses options that exclude each other.
Result<> check_consistency(const Wishes& wishes);

/// The interpreter on a script's #! line and its one optional argument, or else `shell`.
std::vector<std::string> interpreter_of(std::string_view script, const std::string& shell);

/// Trouble that the script's commands are heading for.
std::vector<std::string> foresee(std::string_view script, std::string_view file, const Wishes& wishes);

}  // namespace jw
