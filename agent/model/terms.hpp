#pragma once
// The product's vocabulary. The names appear in JSON, settings and metrics, so they never change.

#include <array>
#include <cstdint>

#include "agent/base/names.hpp"

namespace jw {

using Pid = int;
using Uid = std::uint32_t;
using Gid = std::uint32_t;

/// A job inside this daemon and its store. People see `Job::id`.
enum class JobKey : std::uint64_t { none = 0 };

enum class JobState { pending, running, completed, failed, killed, cancelled };
constexpr auto names(JobState /*tag*/) {
    return std::array{"pending", "running", "completed", "failed", "killed", "cancelled"};
}

enum class Reason {
    none,
    thread_oversubscription,
    memory_limit,
    node_out_of_memory,
    time_limit,
    cancelled,
    signal,
    io_limit,
    stray,
    login_limit,
    unknown
};
constexpr auto names(Reason /*tag*/) {
    return std::array{"none",         "thread_oversubscription",
                      "memory_limit", "node_out_of_memory",
                      "time_limit",   "cancelled",
                      "signal",       "io_limit",
                      "stray",        "login_limit",
                      "unknown"};
}

enum class Finding {
    thread_oversubscription,
    memory_overuse,
    heavy_io,
    starved,
    bad_binding,
    idle_cpus,
    unused_memory
};
constexpr auto names(Finding /*tag*/) {
    return std::array{"thread_oversubscription",
                      "memory_overuse",
                      "heavy_io",
                      "starved",
                      "bad_binding",
                      "idle_cpus",
                      "unused_memory"};
}

/// The ladder, mildest first.
enum class Rung { observe, warn, throttle, kill };
constexpr auto names(Rung /*tag*/) {
    return std::array{"observe", "warn", "throttle", "kill"};
}

enum class Scheduler { jobwarden, slurm, lsf, pbs, other };
constexpr auto names(Scheduler /*tag*/) {
    return std::array{"jobwarden", "slurm", "lsf", "pbs", "other"};
}

enum class NodeState { idle, busy, zombie, unknown };
constexpr auto names(NodeState /*tag*/) {
    return std::array{"idle", "busy", "zombie", "unknown"};
}

enum class SensorKind { ebpf, procfs };
constexpr auto names(SensorKind /*tag*/) {
    return std::array{"ebpf", "procfs"};
}

/// A process, told apart from a later one with the same pid.
struct ProcessId {
    Pid pid = 0;
    std::uint64_t start_ticks = 0;  // as in /proc/PID/stat

    bool operator==(const ProcessId&) const = default;
};

}  // namespace jw
