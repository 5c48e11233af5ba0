#pragma once

#include <functional>
#include <map>
#include <memory>

#include "agent/batch/launcher.hpp"
#include "agent/guard/guard.hpp"
#include "agent/sched/queue.hpp"

namespace jw {

/// The life of the node's own jobs, from submission to their last record. Each change is stored before it is
/// acted on, so after a crash at any point a job that was acknowledged runs exactly once.
class Batch {
public:
    Batch(Services& services, Guard& guard, Topology topology, Launcher launcher);

    /// Picks up the jobs of the last daemon.
    Result<> recover();

    Result<Job> submit(const Owner& owner, Request request, const Launch& launch);
    Result<> cancel(const Job& job, const std::string& by);

    /// Starts what can start, and tries again what could not be finished.
    void tick(const CpuSet& online);

    [[nodiscard]] const Queue& queue() const { return queue_; }
    [[nodiscard]] const Launcher& launcher() const { return launcher_; }

    /// Called once a job's end is stored.
    std::function<void(JobKey)> on_ended;

private:
    struct Running {
        Spool spool;
        Fd control{};
        Loop::Subscription hang_up{};
        bool supervised = true;
        std::optional<Job> unsaved{};  // its final record, while the store refuses it
    };

    void dispatch();
    Result<> start(const Grant& grant);
    Result<> adopt(Job job);
    void attach(Job job, const Launch& launch, Supervised supervised, bool adopted);
    bool send(JobKey key, std::string_view line);
    void on_supervisor_gone(JobKey key);
    void finish(JobKey key);
    Result<> end_unwatched(Job job, JobState state, Reason reason, const std::string& failure);
    void close(const Job& job);

    Services& services_;
    Guard& guard_;
    Queue queue_;
    Launcher launcher_;
    CpuSet online_;
    std::map<JobKey, Running> running_;
    Loop::Subscription dispatch_soon_;
};

}  // namespace jw
