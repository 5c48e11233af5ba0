#pragma once

#include <string>

#include "agent/model/terms.hpp"

namespace jw {

/// The parts of a node that `agentctl doctor` reports on, in its order.
enum class Area {
    daemon,
    settings,
    kernel,
    sensor,
    cgroups,
    discovery,
    store,
    verdicts,
    metrics,
    scheduler,
    policy
};
constexpr auto names(Area /*tag*/) {
    return std::array{"daemon", "settings", "kernel",  "sensor",    "cgroups", "discovery",
                      "store",  "verdicts", "metrics", "scheduler", "policy"};
}

/// Something that does not work on this node, in words for an admin.
struct Limitation {
    Area area = Area::daemon;
    std::string text{};
    std::string fix{};  // a command, or else a sentence
};

}  // namespace jw
