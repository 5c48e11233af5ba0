#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/model/settings.hpp"

namespace jw {

/// What a cgroup's path says about the process in it.
struct Placement {
    enum class Kind {
        elsewhere,
        job,
        unknown_layout,  // where a scheduler keeps its jobs, under a name that we do not know
    };

    Kind kind = Kind::elsewhere;
    const Layout* layout = nullptr;
    std::string path{};  // of the job's own cgroup
    std::string id{};    // empty if the name is opaque
    std::string node{};  // if the path has one
};

/// `path` is from the hierarchy's root, and only matches from there: users can make any name further down.
Placement place_cgroup(std::string_view path, const std::vector<Layout>& layouts);

/// Whether that cgroup is in a service or a container of systemd's, which may run as an ordinary user. Those
/// that start logins and jobs are not.
bool is_a_service(std::string_view path);

/// The job's id in "slurmstepd: [42.batch]".
std::optional<std::string> job_in_title(std::string_view title);

/// `command` with each {key} replaced. A value is never searched for further keys.
std::vector<std::string> fill_in(const std::vector<std::string>& command,
                                 const std::map<std::string, std::string>& values);

}  // namespace jw
