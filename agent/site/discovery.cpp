#include "agent/site/discovery.hpp"

#include <sys/stat.h>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

/// A scheduler moves a process into its cgroup just after the fork, so a young one is asked on every tick.
constexpr Duration young = 10s;

/// Root's services are busy on every node, and do not become jobs. Nothing is done to them in the meantime.
constexpr Duration ask_roots_every = 30s;
/// A doubt that a tick or two settles is no problem.
constexpr Duration doubt_patience = 3s;

constexpr std::string_view stepd = "slurmstepd";
constexpr int most_ancestors = 64;

std::string program_of(const ProcessStat& process) {
    const std::string path = executable_of(process.id.pid);
    return path.substr(path.rfind('/') + 1);
}

}  // namespace

std::vector<Sighting> Discovery::look(const std::vector<ProcessLoad>& outsiders,
                                      const std::function<bool(Pid)>& is_ours) {
    const Instant at = now();
    const bool ask_roots = at - roots_asked_ >= ask_roots_every;
    if (ask_roots) roots_asked_ = at;
    std::set<Pid> due;
    for (const ProcessLoad& process : outsiders) {
        if (const auto [seen, is_new] = first_seen_.try_emplace(process.pid, at);
            is_new && is_ours(process.pid))
            seen->second -= young;
        if (process.use > 0 && (process.uid != 0 || ask_roots) && !daemons_.contains(process.pid))
            due.insert(process.pid);
    }
    for (const auto& [pid, since] : first_seen_) {
        if (at - since < young) due.insert(pid);
    }
    for (const auto& [pid, doubted] : doubts_) due.insert(pid);

    in_jobs_.clear();
    std::vector<Sighting> sightings;
    for (const Pid pid : due) {
        auto sighting = examine(pid);
        if (!sighting) continue;
        in_jobs_.insert(pid);
        if (is_another_nodes(sighting->place)) continue;
        if (!sighting->is_root) first_seen_.erase(pid);  // a root stays among the outsiders
        seen_.insert(sighting->place.layout->name);
        sightings.push_back(*std::move(sighting));
    }
    if (at - last_pruned_ > 1min) {
        last_pruned_ = at;
        std::erase_if(first_seen_, [](const auto& entry) { return !read_stat(entry.first); });
        std::erase_if(titles_, [](const auto& entry) { return !is_alive(entry.second->process); });
        std::erase_if(daemons_, [](const auto& entry) { return !is_alive(entry.second.first); });
        std::erase_if(opaque_ids_, [&](const auto& entry) { return directories_of(entry.first).empty(); });
    }
    return sightings;
}

std::optional<Sighting> Discovery::examine(Pid pid) {
    const auto earlier = doubts_.extract(pid);
    const auto process = read_stat(pid);
    if (!process || process->exiting) return std::nullopt;
    // At our own start every process is new to us, but few are young.
    if (const auto seen = first_seen_.find(pid); seen != first_seen_.end() && daemon_of(*process) == nullptr)
        seen->second = std::min(seen->second, process->started());
    const auto in_doubt = [&](std::string why) {
        doubts_[pid] = {process->id,
                        earlier && earlier.mapped().process == process->id ? earlier.mapped().since : now(),
                        std::move(why)};
        return std::nullopt;
    };

    Sighting sighting{place_of(pid), process};
    Placement& place = sighting.place;
    const auto supervisor = supervisor_of(*process);
    const Layout* above = supervisor ? daemon_of(*supervisor) : nullptr;
    sighting.is_root = supervisor && supervisor->id == process->id;
    if (sighting.is_root) {
        daemons_[pid] = {process->id, above->name};
        seen_.insert(above->name);
    }
    if (is_another_nodes(place)) return sighting;
    if (place.kind == Placement::Kind::unknown_layout)
        return in_doubt(fmt::format("the cgroup {} is of a layout that is not known", printable(place.path)));
    if (place.kind == Placement::Kind::job && place.id.empty() && opaque_ids_.contains(place.path))
        place.id = opaque_ids_.at(place.path);
    if (!place.id.empty()) return sighting;

    // No cgroup names the job, but the slurmstepd above the process may.
    if (supervisor && supervisor->name == stepd) {
        const Title& title = title_of(*supervisor);
        if (!title.job)
            return title.pending || !sighting.is_root
                       ? in_doubt("a slurmstepd does not say which job is its own")
                       : std::nullopt;
        if (place.kind == Placement::Kind::job) opaque_ids_[place.path] = *title.job;
        place.layout = above;
        place.id = *title.job;
        return sighting;
    }
    if (place.kind == Placement::Kind::job)
        return in_doubt(fmt::format("no slurmstepd names the job in {}", printable(place.path)));
    if (above != nullptr && real_uid(pid) > 0U)
        return in_doubt(
            fmt::format("{} runs jobs here that are in no cgroup of a known layout", above->name));
    return std::nullopt;
}

std::optional<Sighting> Discovery::look(const OomVictim& victim) const {
    Placement place = place_cgroup(victim.cgroup, services_.settings.layouts);
    if (place.id.empty() && opaque_ids_.contains(place.path)) place.id = opaque_ids_.at(place.path);
    if (place.id.empty() || is_another_nodes(place) || !only_root_could_make(place.path)) return std::nullopt;
    return Sighting{place};
}

/// One machine can be several of Slurm's nodes, each with a daemon of ours.
bool Discovery::is_another_nodes(const Placement& place) const {
    const std::string& ours = services_.settings.agent.node_name;
    return !ours.empty() && !place.node.empty() && place.node != ours;
}

Placement Discovery::place_of(Pid pid) const {
    Placement best;
    for (const std::string& path : cgroups_of(pid)) {
        Placement place = place_cgroup(path, services_.settings.layouts);
        if (place.kind == Placement::Kind::elsewhere || !only_root_could_make(place.path)) continue;
        if (place.kind == Placement::Kind::job) return place;
        best = std::move(place);
    }
    return best;
}

std::vector<std::string> Discovery::directories_of(const std::string& path) const {
    std::vector<std::string> directories;
    if (!hierarchies_ || path.empty()) return directories;
    for (const Hierarchy& hierarchy : *hierarchies_) {
        if (::access((hierarchy.mount_point + path).c_str(), F_OK) == 0)
            directories.push_back(hierarchy.mount_point + path);
    }
    return directories;
}

bool Discovery::only_root_could_make(const std::string& path) const {
    for (std::string above = path.substr(0, path.rfind('/')); !above.empty();
         above.resize(above.rfind('/'))) {
        for (const std::string& directory : directories_of(above)) {
            struct stat info{};
            if (::stat(directory.c_str(), &info) == 0 && (info.st_uid != 0 || (info.st_mode & S_IWOTH) != 0))
                return false;
        }
    }
    return true;
}

const Layout* Discovery::daemon_of(const ProcessStat& process) const {
    for (const Layout& layout : services_.settings.layouts) {
        // A link to sudo can have the name and the uid, but not the program. Debian's is slurmstepd-wlm.
        if (contains(layout.daemons, process.name) && real_uid(process.id.pid) == 0U &&
            program_of(process).starts_with(process.name)) {
            return &layout;
        }
    }
    return nullptr;
}

/// The nearest of a scheduler's processes, from this one up. One that it has forked but not yet turned into
/// the job's has its name too, so of a chain of those the topmost counts.
std::optional<ProcessStat> Discovery::supervisor_of(ProcessStat process) const {
    std::optional<ProcessStat> found;
    for (int depth = 0; depth < most_ancestors; ++depth) {
        if (daemon_of(process) != nullptr && (!found || found->name == process.name)) {
            found = process;
        } else if (found) {
            break;
        }
        const auto parent = process.parent > 1 ? read_stat(process.parent) : std::nullopt;
        if (!parent) break;
        process = *parent;
    }
    return found;
}

/// Read off the loop. A slurmstepd sets its title a moment after it starts, so one without is asked again.
const Discovery::Title& Discovery::title_of(const ProcessStat& supervisor) {
    std::shared_ptr<Title>& title = titles_[supervisor.id.pid];
    if (!title || title->process != supervisor.id) title = std::make_shared<Title>(Title{supervisor.id});
    if (title->job) return *title;
    const std::string file = fmt::format("/proc/{}/cmdline", supervisor.id.pid);
    services_.readers->run<std::string>(
        file, 10s, [file] { return read_file(file).value_or(""); },
        [title](const std::optional<std::string>& text) {
            if (!text) return;
            title->job = job_in_title(*text);
            title->pending = false;
        });
    return *title;
}

std::string Discovery::problem() const {
    if (!hierarchies_) return hierarchies_.error().message();
    for (const auto& [pid, doubted] : doubts_) {
        if (now() - doubted.since > std::max(doubt_patience, 3 * services_.settings.agent.interval))
            return doubted.why;
    }
    return {};
}

std::optional<std::string> Discovery::running() const {
    for (const auto& [pid, daemon] : daemons_) {
        if (is_alive(daemon.first)) return daemon.second;
    }
    return std::nullopt;
}

}  // namespace jw
