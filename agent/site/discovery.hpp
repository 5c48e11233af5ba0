#pragma once

#include <functional>
#include <map>
#include <set>

#include "agent/cgroup/mounts.hpp"
#include "agent/foreign/layout.hpp"
#include "agent/guard/services.hpp"
#include "agent/measure/load.hpp"
#include "agent/proc/process.hpp"

namespace jw {

/// A process of another scheduler's job.
struct Sighting {
    Placement place{};  // without a path, for a job that has no cgroup
    std::optional<ProcessStat> process{};
    bool is_root = false;  // the scheduler's own process, which supervises the job
};

/// Finds other schedulers' jobs among the processes that the sweep puts in none.
///
/// It walks no cgroup tree: it asks only a process that is new or has run where it is. That costs next to
/// nothing on a settled node, and cgroups that linger empty are never seen. It believes a cgroup at a path
/// that only root could have made, and a process that is root's and runs the scheduler's program.
class Discovery {
public:
    explicit Discovery(Services& services) : services_(services), hierarchies_(find_hierarchies()) {}

    /// `is_ours` tells the daemon and the supervisors of its jobs, which need no asking.
    std::vector<Sighting> look(const std::vector<ProcessLoad>& outsiders,
                               const std::function<bool(Pid)>& is_ours);

    /// For a process that is gone, by the cgroup that the kernel's log gave it.
    [[nodiscard]] std::optional<Sighting> look(const OomVictim& victim) const;

    [[nodiscard]] Placement place_of(Pid pid) const;

    /// The directories of the cgroup at `path`, in each hierarchy that has it.
    [[nodiscard]] std::vector<std::string> directories_of(const std::string& path) const;

    /// Whether a process that the last sweep put in no job has turned out to be in one, or may be.
    [[nodiscard]] bool may_be_in_a_job(Pid pid) const {
        return doubts_.contains(pid) || in_jobs_.contains(pid);
    }

    /// Why there may be jobs that we do not know of, or nothing.
    [[nodiscard]] std::string problem() const;

    /// The layouts of the schedulers that have shown themselves on this node since we started.
    [[nodiscard]] const std::set<std::string>& seen() const { return seen_; }

    /// One whose daemon runs now.
    [[nodiscard]] std::optional<std::string> running() const;

private:
    struct Title {
        ProcessId process;
        std::optional<std::string> job{};
        bool pending = true;
    };
    struct Doubt {
        ProcessId process;
        Instant since;
        std::string why;
    };

    std::optional<Sighting> examine(Pid pid);

    [[nodiscard]] bool only_root_could_make(const std::string& path) const;
    [[nodiscard]] bool is_another_nodes(const Placement& place) const;
    [[nodiscard]] const Layout* daemon_of(const ProcessStat& process) const;
    [[nodiscard]] std::optional<ProcessStat> supervisor_of(ProcessStat process) const;
    const Title& title_of(const ProcessStat& supervisor);

    Services& services_;
    Result<std::vector<Hierarchy>> hierarchies_;
    std::map<Pid, Instant> first_seen_;
    std::map<Pid, std::shared_ptr<Title>> titles_;
    std::map<Pid, Doubt> doubts_;
    std::set<Pid> in_jobs_;                          // as found on this tick
    std::map<std::string, std::string> opaque_ids_;  // by the cgroup's path
    std::map<Pid, std::pair<ProcessId, std::string>> daemons_;
    std::set<std::string> seen_;
    Instant last_pruned_{};
    Instant roots_asked_{};
};

}  // namespace jw
