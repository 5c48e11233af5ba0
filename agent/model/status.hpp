#pragma once
// What the daemon tells everyone about the node.

#include <optional>
#include <string>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/model/limitation.hpp"
#include "agent/model/standing.hpp"

namespace jw {

/// A line of `agentctl jobs`.
struct JobSummary {
    std::string id{};
    JobState state = JobState::pending;
    Scheduler scheduler = Scheduler::jobwarden;
    std::string user{};
    std::string partition{};
    int cpus = 0;
    CpuSet cpuset{};
    Duration run_time{};
    std::string node{};
    std::string number{};       // a task's own, beside its id
    std::string array_tasks{};  // those that this line stands for
    int array_limit = 0;
    std::string qos{};
    std::string account{};
    WallTime submitted{};
    std::optional<WallTime> started{};
    std::optional<WallTime> ended{};
    std::optional<Duration> time_limit{};
    std::optional<Standing> standing{};  // while it waits

    // The rest is for the job's owner and for admins.
    std::optional<std::string> name{};
    std::optional<Reason> reason{};
    std::optional<double> use{};
    std::optional<double> demand{};
    std::optional<double> busy{};
    std::optional<int> blocked{};
    std::optional<Bytes> memory{};
    std::optional<Bytes> memory_limit{};
    std::vector<Finding> findings{};
    bool throttled = false;
    bool oversubscribing = false;  // now, where the finding is for good
    std::optional<int> exit_code{};
    std::optional<int> signal{};
    std::optional<Duration> cpu_time{};
};

/// The last tick's figures for a running job, and the means and peak for an ended one.
JobSummary summarise(const Job& job, bool with_details);

Error no_such_job(std::string_view id);

/// The job among `running` that holds any of `cpus`.
const JobSummary* holder_of(const CpuSet& cpus, const std::vector<JobSummary>& running);

/// The busy processes of one user outside any job, that came from one place.
struct Stray {
    struct Process {
        Pid pid = 0;
        std::string name{};
    };

    Uid uid = 0;
    std::string user{};
    std::vector<Process> processes{};  // the first few
    int count = 0;
    Duration age{};  // how long they have been busy outside a job
    double use = 0;
    std::string origin{};      // the ended job that they descend from, if that was seen
    std::string likely_job{};  // the user's one job here, or "ambiguous"
    Rung reached = Rung::observe;
    std::string spared{};  // why they are only reported
};

/// The last time that a user of a login node passed its limits.
struct LoginCase {
    Uid uid = 0;
    std::string user{};
    WallTime since{};
    double use = 0;
    Bytes memory{};
    std::optional<int> cpu_limit{};
    std::optional<Bytes> memory_limit{};
    std::vector<Stray::Process> processes{};
    Rung reached = Rung::observe;
    std::optional<WallTime> throttled_until{};
    bool throttled = false;  // now
};

/// The last rung that each policy reaches for anyone.
struct Stance {
    Rung threads = Rung::observe;
    Rung memory = Rung::observe;
    Rung strays = Rung::observe;
    Rung logins = Rung::observe;
    Rung io = Rung::observe;
};

struct NodeStatus {
    std::string node{};
    std::string version{};
    SensorKind sensor = SensorKind::procfs;
    NodeState state = NodeState::unknown;
    std::string cgroups{};  // "v2", "v1" or "none"
    bool scheduling = false;
    bool binding = false;
    int cpus = 0;
    int free_cpus = 0;
    int running = 0;
    int pending = 0;
    std::string metrics_url{};
    std::uint64_t lost_events = 0;
    std::vector<Stray> strays{};
    std::string discovery_problem{};  // why we may not know of every job
    int unpublished = 0;              // verdicts that wait for the shared directory
    std::vector<Limitation> limitations{};
    bool sensor_degraded = false;
    std::vector<std::string> schedulers{};  // the others that have shown themselves
    Stance stance{};
    std::string settings_file{};     // empty: there is none
    std::string settings_problem{};  // why the last reload was refused
    std::string state_dir{};
    std::string store_problem{};  // why the last write failed
    std::string verdict_dir{};
    std::string drained{};         // why
    std::optional<double> load{};  // CPUs in use, by jobs or not
    Bytes memory{};
    Bytes free_memory{};  // that no job has been granted
    std::vector<PartitionStatus> partitions{};
    std::vector<ResourceStatus> resources{};
};

}  // namespace jw
