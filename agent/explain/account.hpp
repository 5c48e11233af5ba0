#pragma once
// What happened to a job, in sentences. Each says only what the evidence shows.

#include <string>
#include <vector>

#include "agent/model/job.hpp"

namespace jw {

/// "7 (align)"
std::string label(const Job& job);

/// "Job 7 (align) was killed after 5m: it kept 16 threads busy on 2 CPUs."
std::string headline(const Job& job);

/// What the job does that `reason` objects to: "keeps 16 threads busy on 2 CPUs".
std::string offence(const Job& job, Reason reason);

}  // namespace jw
