#pragma once
// What the scheduler tells of its queue.

#include <optional>
#include <string>
#include <vector>

#include "agent/model/request.hpp"

namespace jw {

/// Why a job waits.
enum class Wait {
    none,
    priority,
    resources,
    dependency,
    held,
    held_by_admin,
    begin_time,
    array_limit,
    cpu_cap,
    memory_cap,
    job_cap,
    drained,
    unavailable
};
constexpr auto names(Wait /*tag*/) {
    return std::array{"none",          "priority",   "resources",   "dependency", "held",
                      "held_by_admin", "begin_time", "array_limit", "cpu_cap",    "memory_cap",
                      "job_cap",       "drained",    "unavailable"};
}

/// Each factor times its weight.
struct Priority {
    double fair_share = 0;
    double age = 0;
    double size = 0;
    double qos = 0;
    double nice = 0;

    [[nodiscard]] double total() const { return fair_share + age + size + qos - nice; }
};

struct Standing {
    Wait reason = Wait::none;
    Priority priority{};
    std::optional<WallTime> expected_start{};
    bool reserved = false;  // nothing of lower priority may delay that start

    // Only for one job at a time.
    std::string detail{};
    std::vector<std::string> waits_for{};  // jobs
    int ahead = 0;
};

struct PartitionStatus {
    std::string name{};
    bool is_default = false;
    int tier = 0;
    std::optional<Duration> max_time{};
    std::optional<int> cpu_cap{};
    std::optional<int> cpu_cap_per_user{};
    std::string workgroup{};
    int guaranteed_cpus = 0;
    long pending = 0;
    long pending_cpus = 0;
    int running = 0;
    int running_cpus = 0;
    int reserved_cpus = 0;
    Duration longest_wait{};
    std::vector<std::string> groups{};  // that it is open to
};

/// The jobs that have started in a partition.
struct Starts {
    std::uint64_t jobs = 0;
    Duration waited{};
};

struct ResourceStatus {
    std::string name{};  // "matlab", "gpu", "gpu:k80"
    std::string kind{};  // "count", "size" (in MiB) or "device"
    std::int64_t total = 0;
    std::int64_t used = 0;
};

/// An account, or a user in one.
struct ShareStatus {
    std::string account{};  // empty: the root
    std::string user{};
    int depth = 0;
    int shares = 1;
    double share = 0;        // of the node
    double cpu_seconds = 0;  // decayed
    double effective_usage = 0;
    double factor = 0;
};

/// What one user has used under one account, decayed up to `at`.
struct PastUsage {
    std::string account{};
    Uid uid = 0;
    std::string user{};
    double cpu_seconds = 0;
    WallTime at{};
};

}  // namespace jw
