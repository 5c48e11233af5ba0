#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/base/cpuset.hpp"
#include "agent/model/evidence.hpp"
#include "agent/model/request.hpp"
#include "agent/model/usage.hpp"

namespace jw {

struct Owner {
    Uid uid = 0;
    Gid gid = 0;
    std::vector<Gid> groups{};
    std::string name{};                      // the uid in digits, where it has none
    std::vector<std::string> group_names{};  // the primary one first
    bool looked_up = false;  // false: the name service did not answer, so the names may be missing

    /// By name or by number.
    [[nodiscard]] bool is_any_of(const std::vector<std::string>& users) const;
    [[nodiscard]] bool is_in_any_of(const std::vector<std::string>& named_groups) const;
    [[nodiscard]] Owner with_primary_group_only() const;
};

/// One of the node's own jobs, a whole array, or one task of an array, whether or not that has a record yet.
struct JobRef {
    JobKey job{};
    int task = -1;

    /// "7" or "7_3".
    static std::optional<JobRef> parse(std::string_view id);
    [[nodiscard]] std::string str() const;
    auto operator<=>(const JobRef&) const = default;
};

/// What has been done to one of the node's own jobs since it was submitted.
struct Queued {
    bool held = false;
    bool held_by_admin = false;
    bool forced = false;
    std::optional<WallTime> reserving_since{};
    std::optional<WallTime> since{};  // it was released or requeued, and its age starts again
    bool requeueing = false;          // it is being stopped, to wait again
    int restarts = 0;
    bool signalled = false;  // its --signal has been sent
    int reminded = 0;        // the share of its time limit, in per cent, of which it has been told by mail
};

/// An array's own record stands for its tasks until they start. Each then gets a record of its own.
struct ArrayState {
    int size = 0;
    std::string waiting{};
    int completed = 0;
    int failed = 0;  // or killed
    int cancelled = 0;
    std::string first_failed{};
    std::string dropped{};  // cancelled all at once, so they have no records

    [[nodiscard]] int ended() const { return completed + failed + cancelled; }
};

/// Where a job's script and files are, for people to read.
struct Paths {
    std::string command{};
    std::string directory{};
    std::string output{};
    std::string error{};
};

/// What the job was granted, and is judged against.
struct Allocation {
    int cpus = 0;  // 0: another scheduler has not told us
    CpuSet cpuset{};
    bool bound = false;  // false on a cooperative node, where `cpuset` is only bookkeeping
    std::optional<Bytes> memory{};
    bool kernel_limits_memory = false;
    std::vector<std::string> devices{};  // "gpu:0"
};

/// Our decision to end a job. It is stored before any signal is sent.
struct Stop {
    Reason reason = Reason::none;
    Duration at{};
    std::string by{};             // who cancelled it
    bool for_dependency = false;  // or nobody: what it waited for can never happen
};

/// How the job's script ended.
struct Exit {
    Pid pid = 0;
    std::optional<int> code{};
    std::optional<int> signal{};
    bool had_children = false;
    bool after_stop = false;  // it was still running when our TERM came
    int leftovers = 0;        // processes that outlived it and had to be ended
    std::string failure{};    // why it did not start, or why nothing is known
};

/// A throttle, with all that it takes to undo it. One of the three means is used.
struct Restraint {
    std::string file{};  // in the job's cgroup
    std::string value{};
    std::string previous{};
    CpuSet affinity{};
    CpuSet previous_affinity{};
    bool pause = false;  // SIGSTOP
};

/// What a restarted daemon needs to pick a running job up.
struct Custody {
    std::string boot_id{};
    Instant started{};
    std::vector<std::string> cgroups{};
    std::optional<Restraint> cpu_throttle{};
    std::optional<Restraint> cpu_weight{};
    std::optional<Restraint> memory_hold{};
    bool held_back = false;
    std::string layout{};  // how another scheduler's job was found
    std::string raw_id{};  // and its id there
};

/// The rungs that were carried out (or only observed), each once, mildest first.
std::vector<Rung> rungs_of(const std::vector<Step>& steps, bool observed);

struct Job {
    JobKey key{};
    std::string id{};
    std::string alias{};  // another id that finds it: an array task's raw id, a PBS id without its server
    Scheduler scheduler = Scheduler::jobwarden;
    std::string node{};
    int node_cpus = 0;  // advice never asks for more than the node has
    Bytes node_memory{};
    Owner owner{};
    Request request{};

    JobState state = JobState::pending;
    Reason reason = Reason::none;
    WallTime submitted{};
    std::optional<WallTime> started{};
    std::optional<WallTime> ended{};
    Duration run_time{};

    Allocation allocation{};
    SensorKind sensor = SensorKind::procfs;
    std::optional<Sample> latest{};  // while it runs
    Usage usage{};
    std::vector<Finding> findings{};
    std::vector<Step> steps{};
    Evidence evidence{};
    std::optional<Stop> stop{};
    std::optional<Exit> exit{};
    std::string scheduler_state{};  // another scheduler's own word for how it ended
    std::optional<Custody> custody{};

    Queued queued{};
    std::optional<ArrayState> array{};
    std::optional<JobRef> task{};  // which of an array's it is
    bool first_task = false;       // the one whose start was its array's
    Paths paths{};
    Bytes launch_size{};  // of its script, arguments and environment, which are kept while it waits

    [[nodiscard]] JobRef ref() const { return task.value_or(JobRef{key}); }
    [[nodiscard]] std::string array_id() const { return task ? JobRef{task->job}.str() : id; }

    /// A task of an array has a plain number of its own beside its id, as in Slurm.
    [[nodiscard]] std::string number() const { return alias.empty() ? id : alias; }

    [[nodiscard]] bool has_ended() const { return state != JobState::pending && state != JobState::running; }
    [[nodiscard]] bool has(Finding finding) const { return contains(findings, finding); }
    void set(Finding finding, bool found);
    void record(const Step& step);

    /// Ends it, and drops what only a running job has.
    void close(JobState final_state, Reason why, WallTime time);

    /// The highest reading of memory that the kernel cannot drop.
    [[nodiscard]] std::optional<Bytes> memory_peak() const;
    /// It has a limit, and nothing shows that it passed it.
    [[nodiscard]] bool kept_to_its_memory() const;
    /// Those that it was granted, or else asks for.
    [[nodiscard]] int cpus() const { return started && !array ? allocation.cpus : request.cpus; }
};

}  // namespace jw
