#pragma once
// The public JSON of the scheduler's commands. docs/json.md lists the fields; they are only ever added to.

#include <string>
#include <vector>

#include "agent/model/status.hpp"
#include "agent/sched/inventory.hpp"
#include "agent/sched/simulation.hpp"
#include "agent/script/wishes.hpp"

namespace jw {

std::string pending_json(const JobSummary& job);
std::string partitions_json(const NodeStatus& node);
std::string shares_json(const std::vector<ShareStatus>& shares, const PriorityWeights& weights);
std::string placements_json(const std::vector<std::optional<Holding>>& placements);
std::string simulation_json(const Simulated& result);
std::string wishes_json(const Wishes& wishes, const std::vector<std::string>& warnings);

}  // namespace jw
