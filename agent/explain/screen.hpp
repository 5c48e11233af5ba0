#pragma once
// One frame of `agentctl top`.

#include <string>
#include <vector>

#include "agent/explain/layout.hpp"
#include "agent/model/status.hpp"
#include "topology/topology.hpp"

namespace jw {

struct Screen {
    std::size_t columns = 80;
    std::size_t rows = 24;
    Palette palette{};
    std::size_t first_job = 0;  // how far the list is scrolled
};

/// At most `screen.rows` lines, none wider than its columns. Strays and offenders come first, and are marked
/// by a `!` as well as by colour.
std::vector<std::string> draw_top(const NodeStatus& node, const Topology& topology,
                                  std::vector<JobSummary> running, const Screen& screen);

/// What stands out about a job: "throttled,thread_oversubscription".
std::string note_on(const JobSummary& job);

}  // namespace jw
