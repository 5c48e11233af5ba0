#pragma once
// The settings file as plain data, with its defaults. docs/settings.md describes each.

#include <optional>
#include <string>
#include <vector>

#include "agent/base/units.hpp"
#include "agent/model/scheduling.hpp"
#include "agent/model/terms.hpp"

namespace jw {

/// When each rung is due, counted from the start of the offence.
struct Schedule {
    Duration warn_after = 1min;
    Duration throttle_after = 2min;
    Duration kill_after = 5min;
    Duration warn_grace = 0s;  // the least time between the warning and anything harsher

    bool operator==(const Schedule&) const = default;
};

struct ThreadPolicy {
    Rung action = Rung::throttle;
    bool chosen =
        false;  // the file spells the action out; other schedulers' jobs are only observed until it does
    Schedule schedule{};
    double use_factor = 1.25;
    double use_slack = 0.5;
    double busy_factor = 2;
    double busy_slack = 2;
    double fill = 0.9;      // the share of its allocation that a job must get to be blamed for its queue
    double crowding = 0.1;  // the share that others may take before it is not

    [[nodiscard]] double use_limit(int cpus) const { return use_factor * cpus + use_slack; }
    [[nodiscard]] double busy_limit(int cpus) const { return busy_factor * cpus + busy_slack; }
};

struct MemoryPolicy {
    Rung action = Rung::kill;
    bool chosen = false;
    double warn_at = 0.9;
    Duration throttle_for = 1min;
};

struct IoPolicy {
    std::optional<Bytes> limit{};  // a second
    Rung action = Rung::warn;
    bool chosen = false;
    Schedule schedule{};
};

/// When a request counts as too large.
struct WastePolicy {
    double cpu_share = 0.5;
    double memory_share = 0.25;
    Bytes memory_floor = mib(512);
};

/// The rules for one job.
struct Policy {
    ThreadPolicy threads{};
    MemoryPolicy memory{};
    IoPolicy io{};
    WastePolicy waste{};
    Duration kill_grace = 10s;
};

/// Busy processes of ordinary users outside any job.
struct StrayPolicy {
    Rung action = Rung::warn;
    Duration after = 5min;
    Duration warn_grace = 0s;
    double min_use = 0.5;
    Uid min_uid = 1000;
    std::vector<std::string> allow_users{};
    std::vector<std::string> allow_programs{};  // patterns for the paths of executables
    bool drain = false;
};

/// Limits for each user of a login node. It is one if either limit is set.
struct LoginPolicy {
    std::optional<int> cpus{};
    std::optional<Bytes> memory{};
    Rung action = Rung::warn;
    Duration warn_after = 1min;
    Duration throttle_after = 2min;
    Duration throttle_for = 30min;
    Uid min_uid = 1000;
    std::vector<std::string> allow_users{};

    [[nodiscard]] bool enabled() const { return cpus || memory; }
};

/// Not root's, a system user's, nobody's, or one of those that systemd makes up for services.
constexpr bool is_ordinary_user(Uid uid, Uid min_uid) {
    return uid != 0 && uid >= min_uid && (uid < 61184 || uid > 65535);
}

enum class AnswerFormat { scontrol, bjobs, qstat, keys };
constexpr auto names(AnswerFormat /*tag*/) {
    return std::array{"scontrol", "bjobs", "qstat", "keys"};
}

/// Where another scheduler keeps its jobs, and how to talk to it. Commands hold {id}, {text}, {node}, {uid}.
struct Layout {
    std::string name{};
    Scheduler scheduler = Scheduler::other;
    std::vector<std::string> cgroups{};   // paths from the hierarchy's root, with *, {id}, {node} or {opaque}
    std::vector<std::string> not_jobs{};  // siblings of those that are known to be no job
    std::vector<std::string> daemons{};   // root's processes that show that it runs this node
    AnswerFormat format = AnswerFormat::keys;
    std::vector<std::string> query{};
    std::vector<std::string> final_query{};
    std::vector<std::string> notify{};
    std::vector<std::string> cancel{};
    std::vector<std::string> holdings{};  // prints the ids of a user's jobs on a node
};

/// Other rules for some jobs. Every list that is not empty must match.
struct PolicyOverride {
    std::vector<std::string> users{};
    std::vector<std::string> groups{};
    std::vector<std::string> partitions{};
    Policy policy{};
};

/// A threaded runtime or a pool of processes: how to recognise it, and how to size it.
struct Runtime {
    std::string name{};
    std::vector<std::string> libraries{};  // patterns for the names of mapped files
    std::vector<std::string> threads{};    // patterns for thread names
    std::vector<std::string> sections{};   // ELF sections of the executable
    std::vector<std::string> variables{};  // that size it, the strongest first
    std::vector<std::string> fix{};        // lines to paste, where setting the first variable is not it
    std::vector<std::string> presets{};    // variables that jobs start with
    std::string note{};
    bool pool = false;  // it starts processes, not threads
};

enum class SensorChoice { automatic, ebpf, procfs };
constexpr auto names(SensorChoice /*tag*/) {
    return std::array{"auto", "ebpf", "procfs"};
}

/// The eBPF hooks that the sensor can do without.
enum class Hook { fork, exit, signal, oom };
constexpr auto names(Hook /*tag*/) {
    return std::array{"fork", "exit", "signal", "oom"};
}

enum class CgroupChoice { automatic, off };
constexpr auto names(CgroupChoice /*tag*/) {
    return std::array{"auto", "off"};
}

struct AgentSettings {
    std::string socket{};
    std::string state_dir{};
    std::optional<std::string> listen{};  // absent: the default address, if it is free
    Duration interval = 1s;
    SensorChoice sensor = SensorChoice::automatic;
    std::vector<Hook> hooks_off{};
    CgroupChoice cgroups = CgroupChoice::automatic;
    Duration keep_jobs = 90 * 24h;
    std::string node_name{};  // empty: the host's
    std::string verdict_dir{};
    Duration keep_verdicts = 30 * 24h;
};

struct NotifySettings {
    std::vector<std::string> command{};
    bool mail = false;
    std::string sendmail = "/usr/sbin/sendmail";
    std::string mail_domain{};
    int per_user_per_hour = 10;
};

struct RecorderSettings {
    bool enabled = true;
    Duration keep = 14 * 24h;
    Bytes max_size = gib(1);
};

struct MetricsSettings {
    bool per_job = true;
    int max_jobs = 1000;
    Duration linger = 30s;
};

struct Settings {
    std::string file{};  // where they were read from; empty: nowhere
    AgentSettings agent{};
    SchedulerSettings scheduler{};
    Policy policy{};
    std::vector<PolicyOverride> overrides{};
    StrayPolicy strays{};
    LoginPolicy logins{};
    std::vector<Layout> layouts{};
    NotifySettings notify{};
    RecorderSettings recorder{};
    MetricsSettings metrics{};
    std::vector<Runtime> runtimes{};
};

}  // namespace jw
