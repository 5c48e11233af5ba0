#include "agent/cgroup/mounts.hpp"

#include <algorithm>
#include <optional>

#include "agent/base/names.hpp"
#include "agent/base/text.hpp"
#include "agent/os/files.hpp"

namespace jw {
namespace {

/// Where a line of mountinfo shows the cgroup `path` of a hierarchy, if it does.
std::optional<Hierarchy> locate(std::string_view line, const std::vector<std::string_view>& controllers,
                                std::string_view path) {
    const auto dash = line.find(" - ");
    if (dash == std::string_view::npos) return std::nullopt;
    const auto mount = split(line.substr(0, dash), " ");
    const auto source = split(line.substr(dash + 3), " ");
    if (mount.size() < 5 || source.size() < 3 || source[0] != (controllers.empty() ? "cgroup2" : "cgroup"))
        return {};
    if (!controllers.empty() && !contains(split(source[2], ","), controllers.front())) return {};

    // In a container, the mount can show only a part of the hierarchy.
    const std::string_view root = mount[3] == "/" ? "" : mount[3];
    if (path != root && !path.starts_with(std::string(root) + "/")) return {};
    const std::string_view below = path == "/" ? "" : path.substr(root.size());
    return Hierarchy{.controllers = {controllers.begin(), controllers.end()},
                     .mount_point = std::string(mount[4]),
                     .own = fmt::format("{}{}", mount[4], below)};
}

}  // namespace

std::vector<Hierarchy> parse_hierarchies(std::string_view mountinfo, std::string_view membership) {
    std::vector<Hierarchy> hierarchies;
    auto mounts = split(mountinfo, "\n");
    std::ranges::reverse(mounts);  // a later mount hides an earlier one
    for (const std::string_view line : split(membership, "\n")) {
        const auto first = line.find(':');
        const auto second = line.find(':', first + 1);
        if (second == std::string_view::npos) continue;
        const auto controllers = split(line.substr(first + 1, second - first - 1), ",");
        for (const std::string_view mount : mounts) {
            const auto found = locate(mount, controllers, line.substr(second + 1));
            if (!found) continue;
            hierarchies.push_back(*found);
            break;
        }
    }
    return hierarchies;
}

Result<std::vector<Hierarchy>> find_hierarchies(std::string membership) {
    const std::string mountinfo = JW_TRY(read_file("/proc/self/mountinfo"));
    if (membership.empty()) membership = JW_TRY(read_file("/proc/self/cgroup"));
    return parse_hierarchies(mountinfo, membership);
}

}  // namespace jw
