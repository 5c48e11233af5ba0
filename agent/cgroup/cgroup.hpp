#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/os/files.hpp"

namespace jw {

struct MemoryCounters {
    MemoryUse use{};  // all shared memory is under `tmpfs`: the cgroup does not know what is mapped
    std::optional<Bytes> peak{};
    int oom_kills = 0;
    std::optional<int> ooms_at_limit{};  // times that its own limit called the OOM killer; v1 does not count
};

MemoryUse parse_memory_stat(std::string_view stat);

/// One job's cgroup: a directory on v2, and one for each controller on v1. What it can do is told by the
/// files that it has, so versions and missing controllers need no flags.
class Cgroup {
public:
    /// Opens those of `paths` that exist. With none, the result is a cgroup that can do nothing.
    static Cgroup open(const std::vector<std::string>& paths);

    [[nodiscard]] std::vector<std::string> paths() const;
    [[nodiscard]] bool has(const std::string& file) const { return find(file) != nullptr; }
    [[nodiscard]] Result<std::string> read(const std::string& file) const;
    Result<> write(const std::string& file, std::string_view value) const;

    [[nodiscard]] bool has_cpuset() const { return has("cpuset.cpus"); }
    [[nodiscard]] bool has_memory() const { return memory_index_.has_value(); }

    /// Whether `name`, a memory cgroup as the kernel's log spells it, is this one or inside it.
    [[nodiscard]] bool encloses(std::string_view name) const;

    /// Moves the calling process in. It must have a single thread.
    Result<> join() const;

    Result<> set_cpus(const CpuSet& cpus) const;
    /// For v1, which also moves the processes out of a cpuset whose last CPU goes offline.
    Result<> restore_cpus(const CpuSet& wanted) const;

    /// Memory and swap together. Nothing removes the limit.
    Result<> set_memory_limit(std::optional<Bytes> limit) const;

    /// The write that holds the job to `cpus`, if there is a CPU controller.
    [[nodiscard]] std::optional<Restraint> cpu_quota(int cpus) const;

    /// The write that lets everyone else run first.
    [[nodiscard]] std::optional<Restraint> lowest_weight() const;

    /// The write that stops the job from growing past `limit`, which only v2 has.
    [[nodiscard]] std::optional<Restraint> memory_brake(Bytes limit) const;

    [[nodiscard]] std::optional<Restraint> freezer() const;

    [[nodiscard]] std::optional<MemoryCounters> memory() const;
    [[nodiscard]] std::optional<Duration> cpu_time() const;

    /// The limits that are set on this very cgroup, if any.
    [[nodiscard]] CpuSet cpus() const { return CpuSet::parse(read("cpuset.cpus").value_or("")).value_or({}); }
    [[nodiscard]] std::optional<Bytes> memory_limit() const;

    [[nodiscard]] bool is_populated() const;

    /// With those of the cgroups below it.
    [[nodiscard]] std::vector<Pid> processes() const;

    /// Fails while a process is left in it.
    Result<> remove() const;

private:
    [[nodiscard]] const Directory* find(const std::string& file) const;
    [[nodiscard]] std::optional<Restraint> change(const std::string& file, std::string value) const;

    std::vector<Directory> directories_;
    std::optional<std::size_t> memory_index_;
    std::vector<std::string> huge_page_files_;  // one for each page size
};

}  // namespace jw
