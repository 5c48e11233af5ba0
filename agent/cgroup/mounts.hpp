#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.hpp"

namespace jw {

/// A mounted cgroup hierarchy.
struct Hierarchy {
    std::vector<std::string> controllers{};  // of a v1 hierarchy; empty for v2
    std::string mount_point{};
    std::string own{};  // the directory of this process's cgroup

    [[nodiscard]] bool is_v2() const { return controllers.empty(); }
};

/// From the texts of /proc/self/mountinfo and /proc/self/cgroup.
std::vector<Hierarchy> parse_hierarchies(std::string_view mountinfo, std::string_view membership);

/// Those of this process, or with the cgroups of another `membership` for its own.
Result<std::vector<Hierarchy>> find_hierarchies(std::string membership = {});

}  // namespace jw
