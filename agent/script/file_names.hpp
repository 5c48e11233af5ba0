#pragma once

#include "agent/model/job.hpp"

namespace jw {

/// Expands Slurm's patterns: %j, %J, %A, %a, %x, %u, %N, %n, %s, %t and %%. A number after the % pads with
/// zeros.
Result<std::string> expand_file_pattern(std::string_view pattern, const Job& job,
                                        std::optional<long> step = {}, int task = 0);

}  // namespace jw
