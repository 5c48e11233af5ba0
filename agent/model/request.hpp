#pragma once
// What a user asks for, and how it is to be started.

#include <optional>
#include <string>
#include <vector>

#include <algorithm>
#include "agent/base/units.hpp"
#include "agent/model/terms.hpp"

namespace jw {

/// Whose directives a script has. It decides the job's variables, and its defaults for files.
enum class Dialect { none, slurm, lsf, pbs };
constexpr auto names(Dialect /*tag*/) {
    return std::array{"none", "slurm", "lsf", "pbs"};
}

/// So many of a licence, a device, or anything else that a site counts. What has a size is counted in MiB.
struct Amount {
    std::string name{};
    std::string type{};  // of a device; empty: any
    std::int64_t count = 1;

    [[nodiscard]] std::string label() const { return type.empty() ? name : name + ":" + type; }
};

enum class After { start, success, failure, end, namesakes };
constexpr auto names(After /*tag*/) {
    return std::array{"after", "afterok", "afternotok", "afterany", "singleton"};
}

struct Dependency {
    After condition = After::end;
    std::string job{};  // none for namesakes
};

enum class MailType {
    begin,
    end,
    fail,
    requeue,
    time_limit,
    time_50,
    time_80,
    time_90,
    invalid_depend,
    array_tasks
};
constexpr auto names(MailType /*tag*/) {
    return std::array{"BEGIN",         "END",           "FAIL",          "REQUEUE",        "TIME_LIMIT",
                      "TIME_LIMIT_50", "TIME_LIMIT_80", "TIME_LIMIT_90", "INVALID_DEPEND", "ARRAY_TASKS"};
}

/// Who gets a signal that a user asks for.
enum class Recipients { steps, script, all };
constexpr auto names(Recipients /*tag*/) {
    return std::array{"steps", "script", "all"};
}

struct SignalOrder {
    int signal = 0;
    Recipients to = Recipients::steps;
    Duration before_limit{};
};

/// Admission fills in the defaults, so a stored request is complete.
struct Request {
    std::string name{};
    std::string partition{};
    int cpus = 1;                          // 0 on submission: the default
    std::optional<Bytes> memory{};         // zero on submission: all that it may have
    std::optional<Duration> time_limit{};  // zero on submission: as long as it may run
    std::string mail_user{};

    std::string qos{};
    std::string account{};
    int max_cpus = 0;  // above `cpus`: as many as are free, up to this
    std::optional<Bytes> memory_per_cpu{};
    std::optional<Duration> time_min{};
    std::optional<WallTime> begin{};
    std::vector<Amount> resources{};
    int nice = 0;
    bool exclusive = false;
    bool interactive = false;
    std::optional<bool> requeue{};  // absent: on a command, but not by itself after the node has restarted

    int tasks = 0;  // 0: it did not say
    int cpus_per_task = 0;
    bool one_thread_a_core = false;
    bool spread = false;  // over the NUMA nodes
    bool bind_memory = false;

    std::string array{};  // its task numbers
    int array_limit = 0;  // running at one time
    std::vector<Dependency> dependencies{};
    bool any_dependency = false;  // one of them is enough

    std::vector<MailType> mail{};
    std::optional<SignalOrder> signal{};
    Dialect dialect = Dialect::none;
    std::string comment{};

    /// A range of CPUs grows by so many at a time.
    [[nodiscard]] int cpus_of_a_task() const { return tasks > 0 ? std::max(cpus / tasks, 1) : 1; }

    [[nodiscard]] std::optional<Bytes> memory_for(int count) const {
        return memory_per_cpu ? std::optional(*memory_per_cpu * count) : memory;
    }
};

/// How to start a job. These are the user's raw bytes: never print them as they are.
struct Launch {
    std::string script{};
    std::vector<std::string> arguments{};
    std::vector<std::string> environment{};
    std::string directory{};
    std::string output{};
    std::string error{};  // empty: with the output
    unsigned umask = 022;
    bool preset_threads = true;

    std::string input{};
    bool append = false;
    std::string shell{};  // for a script without #!, and for logging in; empty: /bin/sh
    bool log_in = false;
    std::string submit_directory{};
    std::string command{};  // the script's path, only to be shown
};

}  // namespace jw
