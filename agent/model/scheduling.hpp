#pragma once
// The settings of the node's own scheduler. docs/scheduler.md describes each.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/cpuset.hpp"
#include "agent/base/units.hpp"

namespace jw {

/// On the work of one user, one group, or everyone together.
struct Caps {
    std::optional<int> running_jobs{};
    std::optional<int> submitted_jobs{};  // waiting and running; each task of an array counts
    std::optional<int> cpus{};
    std::optional<Bytes> memory{};

    [[nodiscard]] bool any() const { return running_jobs || submitted_jobs || cpus || memory; }
};

/// What the node, a partition and a QOS each can set. Every maximum holds; of the defaults, the narrowest.
struct Limits {
    std::optional<Duration> default_time{};
    std::optional<Duration> max_time{};
    std::optional<int> default_cpus{};
    std::optional<int> max_cpus{};
    std::optional<Bytes> default_memory{};
    std::optional<Bytes> default_memory_per_cpu{};
    std::optional<Bytes> max_memory{};
    std::optional<Bytes> max_memory_per_cpu{};
    bool interactive = true;
    bool exclusive = true;
    Caps per_user{};
    Caps per_group{};
    Caps total{};
};

/// Users and groups, by name or by number.
struct Members {
    std::vector<std::string> users{};
    std::vector<std::string> groups{};

    [[nodiscard]] bool empty() const { return users.empty() && groups.empty(); }
};

enum class QueueOrder { priority, arrival };
constexpr auto names(QueueOrder /*tag*/) {
    return std::array{"priority", "arrival"};
}

struct Partition {
    std::string name{};
    Limits limits{};
    Members access{};                // empty: everyone
    std::vector<std::string> qos{};  // that it allows, its default first; empty: all
    QueueOrder order = QueueOrder::priority;
    int tier = 0;
    bool backfill = true;
    std::optional<Duration> max_reservation{};
    std::string workgroup{};
    int guaranteed_cpus = 0;
};

struct Qos {
    std::string name{};
    Limits limits{};
    Members access{};
    double priority = 0;
};

struct Account {
    std::string name{};
    std::string parent{};  // empty: the root
    int shares = 1;
    Members members{};
};

struct PriorityWeights {
    double fair_share = 1000;
    double age = 1000;
    double size = 0;
    double qos = 1000;
    Duration half_life = 7 * 24h;
    std::optional<Duration> max_age{};  // absent: age counts without bound, and for more in a shorter job
};

struct Resource {
    std::string name{};
    std::int64_t total = 0;
    bool is_size = false;  // in MiB
};

struct Device {
    std::string name{};
    std::string type{};
    int index = 0;  // among those of its name
    std::string file{};
    CpuSet cpus{};  // near it; empty: all

    [[nodiscard]] std::string id() const { return name + ":" + std::to_string(index); }
    bool operator==(const Device&) const = default;
};

enum class Grain { cores, threads };
constexpr auto names(Grain /*tag*/) {
    return std::array{"cores", "threads"};
}

enum class BackfillOrder { shortest, priority };
constexpr auto names(BackfillOrder /*tag*/) {
    return std::array{"shortest", "priority"};
}

struct SchedulerSettings {
    std::optional<bool> enabled{};  // absent: unless another scheduler runs this node
    bool bind = true;
    std::string topology{};
    bool preset_threads = true;
    Grain allocate = Grain::cores;
    CpuSet system_cpus{};
    bool find_gpus = true;
    std::string tmp_dir = "/tmp";
    int max_jobs = 20'000;
    int max_array_size = 100'000;
    int reservation_depth = 1;
    BackfillOrder backfill_order = BackfillOrder::shortest;
    Limits limits{};
    PriorityWeights priority{};
    std::vector<Partition> partitions{{.name = "default"}};  // the first is the default
    std::vector<Qos> qos{};                                  // likewise
    std::vector<Account> accounts{};
    std::vector<Resource> resources{};
    std::vector<Device> devices{};
};

/// The item of that name, or null.
template <typename T>
const T* named(const std::vector<T>& items, std::string_view name) {
    const auto found = std::ranges::find(items, name, &T::name);
    return found == items.end() ? nullptr : &*found;
}

template <typename T>
std::vector<std::string> names_in(const std::vector<T>& items) {
    std::vector<std::string> all;
    all.reserve(items.size());
    for (const T& item : items) all.push_back(item.name);
    return all;
}

}  // namespace jw
