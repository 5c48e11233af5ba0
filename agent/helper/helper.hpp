#pragma once

#include <string>

#include "agent/launch/spool.hpp"

namespace jw {

/// Runs one job to its end and records how it went. Commands come on standard input.
Result<> supervise(const std::string& spool_path);

/// In the supervisor's child: joins the job's cgroups, becomes its owner, and runs the script.
/// Returns only on failure.
Error become_job(const Plan& plan, const Spool& spool);

/// Removes a job's TMPDIR, and what is in it, with no rights but its owner's.
void remove_scratch(const Owner& owner, const std::string& path);

}  // namespace jw
