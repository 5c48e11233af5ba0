#pragma once

#include <functional>
#include <map>
#include <vector>

#include "agent/cgroup/cgroup.hpp"
#include "agent/proc/process.hpp"

namespace jw {

/// A job's processes, and the means to signal and restrain them: its cgroup where that can, and the trees of
/// processes under its roots where not. The roots, which supervise the job, are never touched.
class Enclosure {
public:
    Enclosure() = default;
    Enclosure(Cgroup cgroup, std::vector<ProcessId> roots)
        : cgroup_(std::move(cgroup)), roots_(std::move(roots)) {}

    [[nodiscard]] const Cgroup& cgroup() const { return cgroup_; }
    [[nodiscard]] const std::vector<ProcessId>& roots() const { return roots_; }
    [[nodiscard]] const std::vector<ProcessId>& orphans() const { return orphans_; }
    [[nodiscard]] bool is_root(Pid pid) const;

    void set_cgroup(Cgroup cgroup) { cgroup_ = std::move(cgroup); }
    void add_root(ProcessId root);

    /// For processes that are not ours alone. Those that `is_spared` picks are never touched, so nothing is
    /// done to a cgroup or a process group as a whole but setting its limits.
    void spare(std::function<bool(const ProcessStat&)> is_spared) { is_spared_ = std::move(is_spared); }

    /// Keeps hold of processes, and so of their descendants, that are under no root.
    void keep(std::vector<ProcessId> orphans) { orphans_ = std::move(orphans); }

    [[nodiscard]] std::vector<ProcessStat> processes() const;

    /// Any that is not just waiting to be reaped.
    [[nodiscard]] bool has_processes() const;

    /// TERM for every process, with a CONT so that stopped ones act on it. Returns how many were alive.
    int terminate() const;

    /// KILL for every process. They are stopped first, so that none forks its way out.
    void kill() const;

    /// A quota of `cpus`, or else an affinity of `onto`.
    [[nodiscard]] Restraint plan_cpu_throttle(int cpus, const CpuSet& onto) const;
    [[nodiscard]] Restraint plan_memory_hold(Bytes limit) const;

    /// Affinity and signals do not reach threads that start or rebind later, so call this on every tick.
    Result<> apply(const Restraint& restraint);
    Result<> undo(const Restraint& restraint);

private:
    [[nodiscard]] std::vector<ProcessStat> family() const;
    void signal_all(int signal) const;
    void stop_all() const;
    [[nodiscard]] std::vector<ProcessStat> members() const;  // the spared too
    Result<> narrow(const CpuSet& onto);
    void widen(const Restraint& restraint);

    Cgroup cgroup_;
    std::vector<ProcessId> roots_;
    std::function<bool(const ProcessStat&)> is_spared_;
    std::vector<ProcessId> orphans_;
    std::map<Pid, CpuSet> own_affinity_;  // what threads had chosen before we narrowed it
};

}  // namespace jw
