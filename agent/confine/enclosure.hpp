#pragma once

#include <map>
#include <vector>

#include "agent/cgroup/cgroup.hpp"
#include "agent/proc/process.hpp"

namespace jw {

/// A job's processes, and the means to signal and restrain them: its cgroup where that can, and the tree of
/// processes under its root where not. The root, which supervises the job, is never touched.
class Enclosure {
public:
    Enclosure() = default;
    Enclosure(Cgroup cgroup, ProcessId root) : cgroup_(std::move(cgroup)), root_(root) {}

    [[nodiscard]] const Cgroup& cgroup() const { return cgroup_; }
    [[nodiscard]] ProcessId root() const { return root_; }

    /// Keeps hold of processes, and so of their descendants, that have lost the root.
    void keep(std::vector<ProcessId> orphans) { orphans_ = std::move(orphans); }

    [[nodiscard]] std::vector<ProcessStat> processes() const;

    /// Any that is not just waiting to be reaped.
    [[nodiscard]] bool has_processes() const;

    /// TERM for every process, with a CONT so that stopped ones act on it. Returns how many were alive.
    int terminate() const;

    /// KILL for every process. They are stopped first, so that none forks its way out.
    void kill() const;

    /// A quota of `cpus`, or else an affinity of `onto` in place of `allowed`.
    [[nodiscard]] Restraint plan_cpu_throttle(int cpus, const CpuSet& onto, const CpuSet& allowed) const;
    [[nodiscard]] Restraint plan_memory_hold(Bytes limit) const;

    /// Affinity and signals do not reach threads that start or rebind later, so call this on every tick.
    Result<> apply(const Restraint& restraint);
    Result<> undo(const Restraint& restraint);

private:
    [[nodiscard]] std::vector<ProcessStat> family() const;
    void signal_all(int signal) const;
    void stop_all() const;
    [[nodiscard]] std::vector<Pid> threads() const;
    Result<> narrow(const CpuSet& onto);
    void widen(const Restraint& restraint);

    Cgroup cgroup_;
    ProcessId root_;
    std::vector<ProcessId> orphans_;
    std::map<Pid, CpuSet> own_affinity_;  // what threads had chosen before we narrowed it
};

}  // namespace jw
