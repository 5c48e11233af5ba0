#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "agent/base/indices.hpp"
#include "agent/sched/caps.hpp"
#include "agent/sched/fair_share.hpp"
#include "agent/sched/inventory.hpp"

namespace jw {

/// How far a job has come, for those that depend on it.
enum class Progress { waiting, started, succeeded, failed, forgotten };
Progress progress_of(const Job& job);

/// A start that the queue has decided on, and booked.
struct Grant {
    JobRef job{};
    int cpus = 0;  // as asked for; of a range, the number chosen
    std::optional<Duration> time_limit{};
    CpuSet cpuset{};
    std::vector<std::string> devices{};

    /// Makes a waiting job, or the fresh record of an array's task, a running one.
    void apply_to(Job& started, WallTime now) const;
};

/// What one pass has decided. All of it is to be stored.
struct Decisions {
    std::vector<Grant> grants{};
    std::vector<JobRef> doomed{};  // their dependencies can never be met
    std::vector<std::pair<JobRef, std::optional<WallTime>>>
        reserving_since{};  // where a partition limits that
};

/// The scheduler of one node. It is pure, and all its state follows from the stored jobs and usage: a queue
/// that is built anew from those decides as the old one would have.
class Queue {
public:
    using Lookup = std::function<Progress(JobRef)>;

    /// `overrun` is how long past its limit a job may take to go.
    Queue(Topology topology, SchedulerSettings settings, Duration overrun = 0s);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;

    /// Refuses an admitted job if its user, or the queue, has too many already.
    Result<> check_room(const Job& job);

    /// A job that has not ended, in place of any earlier record of it. `lookup` tells of those it depends on.
    void add(const Job& job, const Lookup& lookup = {});
    void add(const PastUsage& usage);

    /// The usage to store with a job that has run, and to add() once it is stored.
    PastUsage charge(const Job& job, WallTime end);

    /// Takes a job out, and frees what it holds.
    void remove(JobRef job);

    /// Tells the jobs that depend on it.
    void note(JobRef job, Progress progress);

    void drain(std::string reason) { drained_ = std::move(reason); }
    /// Like a drain, but for a fault of the node, so not even a forced job starts. It is not stored.
    void suspend(std::string reason) { suspended_ = std::move(reason); }

    Decisions pass(WallTime now, const CpuSet& online);

    /// As of the last pass.
    [[nodiscard]] std::optional<Standing> standing(JobRef job) const;

    /// With the details, and a start that is expected if each job ahead runs to its limit.
    std::optional<Standing> explain(JobRef job, WallTime now);

    [[nodiscard]] std::vector<PartitionStatus> partitions(WallTime now) const;
    std::vector<ShareStatus> shares(WallTime now);
    [[nodiscard]] const Inventory& inventory() const { return inventory_; }
    [[nodiscard]] const SchedulerSettings& settings() const { return settings_; }
    [[nodiscard]] const std::string& drained() const { return drained_; }

    [[nodiscard]] bool has_dependants() const { return !watched_.empty(); }

    /// Each task of an array counts.
    [[nodiscard]] long waiting() const { return waiting_tasks_; }

private:
    class Pass;

    /// Where a job counts, whether it waits or runs.
    struct Membership {
        const Partition* partition = nullptr;  // null if the settings have lost it
        FairShare::User* user = nullptr;
        std::vector<Tally*> tallies{};
        std::multiset<JobKey>* namesakes = nullptr;
    };
    struct Condition {
        After after;
        JobRef job;
        std::shared_ptr<Progress> progress;
    };
    struct Waiting {
        Membership in{};
        Queued marks{};
        WallTime since{};  // its age counts from here
        Duration length{};
        double qos_factor = 0;
        Amounts need{};  // empty if the node cannot meet it any more
        std::vector<Condition> conditions{};
        bool is_array = false;

        // What the last pass made of it.
        Wait reason = Wait::none;
        Priority priority{};
        std::optional<WallTime> reserved_for{};

        Bytes stored{};
        Indices tasks{};
        Request request{};

        [[nodiscard]] long count() const { return is_array ? tasks.size() : 1; }
    };
    struct Running {
        Membership in{};
        Holding holding{};
        WallTime started{};
        Duration length{};
    };

    Membership membership_of(const Job& job);
    static void count_in(const Membership& in, JobKey job, long tasks);
    static void count_out(const Membership& in, JobKey job, long tasks);
    void stop_waiting(JobRef job);
    void run(JobRef job, Running running);
    [[nodiscard]] Duration length_of(std::optional<Duration> limit) const;
    [[nodiscard]] Calendar calendar(WallTime now) const;
    [[nodiscard]] static std::optional<bool> is_met(const Condition& condition, JobRef job,
                                                    const Waiting& waiting);

    [[nodiscard]] std::optional<WallTime> expected_start(JobRef job, WallTime now, int& ahead) const;
    [[nodiscard]] std::string describe(const Waiting& job) const;

    SchedulerSettings settings_;
    Duration overrun_;
    Inventory inventory_;
    FairShare fair_share_;
    Tallies tallies_;
    std::string drained_;
    std::string suspended_;
    std::map<JobRef, Waiting> waiting_;
    std::map<JobRef, Running> running_;
    long waiting_tasks_ = 0;
    std::map<JobRef, std::weak_ptr<Progress>> watched_;
    std::map<std::pair<Uid, std::string>, std::multiset<JobKey>> namesakes_;
};

}  // namespace jw
