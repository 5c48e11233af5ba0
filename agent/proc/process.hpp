#pragma once
// The parts of /proc that are safe to read on the loop: none of them waits for a process's memory map.

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "agent/base/units.hpp"
#include "agent/model/job.hpp"

namespace jw {

constexpr Duration clock_tick = 10ms;  // USER_HZ is 100 on every architecture that we run on

/// /proc/PID/stat, or a thread's.
struct ProcessStat {
    ProcessId id{};
    std::string name{};  // raw
    char state = '?';
    Pid parent = 0;
    Pid group = 0;
    bool kernel_thread = false;
    bool exiting = false;
    bool reaped_children = false;
    Duration own_time{};
    Duration children_time{};  // of those it has waited for
    int cpu = 0;

    [[nodiscard]] Instant started() const { return Instant(static_cast<long>(id.start_ticks) * clock_tick); }
};

std::optional<ProcessStat> parse_stat(std::string_view text);
std::optional<ProcessStat> read_stat(Pid pid);

/// Every process but the kernel's own threads.
Result<std::vector<ProcessStat>> list_processes();

/// How long a thread has run, and waited for a CPU. `directory` is its own in /proc.
std::optional<std::pair<Duration, Duration>> read_schedstat(const std::string& directory);

std::vector<Pid> list_threads(Pid pid);
std::optional<Uid> real_uid(Pid pid);

/// Its real ids and its groups; for a name, the uid in digits.
std::optional<Owner> owner_of(Pid pid);

/// The path of its program, which unlike its name is not its own to choose.
std::string executable_of(Pid pid);
/// The path of its cgroup in each hierarchy.
std::vector<std::string> cgroups_of(Pid pid);

/// An index of parents and children over a list of processes, which must outlive it.
class ProcessTree {
public:
    explicit ProcessTree(const std::vector<ProcessStat>& processes);

    [[nodiscard]] const ProcessStat* find(ProcessId process) const;

    [[nodiscard]] std::vector<const ProcessStat*> children(ProcessId parent) const;

    /// Without `root` itself; parents come before their children.
    [[nodiscard]] std::vector<const ProcessStat*> descendants(ProcessId root) const;

private:
    std::unordered_map<Pid, const ProcessStat*> by_pid_;
    std::unordered_multimap<Pid, const ProcessStat*> by_parent_;
};

bool is_alive(ProcessId process);

/// Signals that very process through a pidfd, never a later one with its pid. False if it is gone.
bool send_signal(ProcessId process, int signal);

}  // namespace jw
