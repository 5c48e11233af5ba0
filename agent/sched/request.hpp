#pragma once
// The forms in which users write a request, and what a job's settings expand to.

#include <string>
#include <string_view>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/model/settings.hpp"

namespace jw {

constexpr std::size_t largest_script = 4U << 20U;

/// Slurm's forms (MIN, MIN:SEC, H:MIN:SEC, D-H, D-H:MIN, D-H:MIN:SEC), rounded up to minutes as Slurm does,
/// or a duration with a unit, taken exactly. Nothing means unlimited.
Result<std::optional<Duration>> parse_time_limit(std::string_view text);

/// A size; without a unit, in MiB as in Slurm.
Result<Bytes> parse_memory_request(std::string_view text);

/// A script as it was meant: without a byte-order mark, and with LF line ends if it was saved with CRLF.
std::string clean_script(std::string_view text);

/// The number of the first line that is a directive to Slurm, LSF or PBS.
std::optional<int> first_directive_line(std::string_view script);

/// The interpreter on a script's #! line and its one optional argument, or /bin/sh.
std::vector<std::string> interpreter_of(std::string_view script);

/// Expands %j (the id), %x (the name), %u (the user), %N (the node) and %%.
Result<std::string> expand_file_pattern(std::string_view pattern, const Job& job);

/// Refuses what cannot be run as it stands. The daemon trusts no client to have done so.
Result<> check_submission(const Request& request, const Launch& launch);

/// The submitter's environment, with the job's own variables, and thread counts for those it does not set.
std::vector<std::string> job_environment(const Job& job, const Launch& launch, const Settings& settings);

}  // namespace jw
