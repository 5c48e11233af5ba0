#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/model/status.hpp"

namespace jw {

/// What anyone can find out about a node without its daemon.
struct HostFacts {
    std::string version{};  // of agentctl
    std::string kernel{};
    bool has_btf = false;
    bool locked_down = false;  // so far that BPF may not read the kernel's memory
    bool has_unit = false;     // systemd runs the node, and knows jobwarden.service
    std::string settings_problem{};
};

enum class Health { ok, degraded, failed };
constexpr auto names(Health /*tag*/) {
    return std::array{"ok", "degraded", "failed"};
}

struct Check {
    Area area = Area::daemon;
    Health health = Health::ok;
    std::string text{};
    std::string fix{};
};

/// What works and what does not, by area. `node` is the daemon's answer, or why there was none.
std::vector<Check> diagnose(const HostFacts& host, const Result<NodeStatus>& node);

}  // namespace jw
