#pragma once
// The JSON that users' programs read. docs/json.md lists the fields; they are only ever added to.

#include <string>
#include <vector>

#include "agent/explain/diagnosis.hpp"
#include "agent/explain/notices.hpp"
#include "agent/explain/pages.hpp"
#include "agent/model/status.hpp"
#include "agent/policy/replay.hpp"
#include "topology/topology.hpp"

namespace jw {

std::string jobs_json(const std::vector<JobSummary>& jobs);
std::string job_json(const JobSummary& job);
std::string status_json(const NodeStatus& status);
std::string topology_json(const Topology& topology, const std::vector<JobSummary>& running);
std::string top_json(const NodeStatus& status, const Topology& topology,
                     const std::vector<JobSummary>& running);
std::string doctor_json(const std::vector<Check>& checks);
std::string verdict_json(const Story& story);
std::string report_json(const Story& story);
std::string logins_json(const std::vector<LoginCase>& logins);
std::string notice_json(const Job& job, const Notice& notice);
std::string replay_json(const std::vector<Replayed>& results);

}  // namespace jw
