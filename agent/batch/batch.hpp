#pragma once

#include <functional>
#include <map>
#include <memory>

#include "agent/batch/books.hpp"
#include "agent/batch/launcher.hpp"
#include "agent/guard/guard.hpp"

namespace jw {

/// The life of the node's own jobs, from submission to their last record. Each change is stored before it is
/// acted on, so after a crash at any point a job that was acknowledged runs exactly once.
class Batch {
public:
    Batch(Services& services, Guard& guard, Topology topology, Launcher launcher);

    /// Picks up the jobs of the last daemon.
    Result<> recover();

    /// Queues a job that the books have admitted.
    Result<> submit(Job& job, const Launch& launch);

    /// Of a whole array too.
    Result<> cancel(Job job, const Stop& stop, bool only_waiting);
    Result<> requeue(const Job& running, const std::string& by);
    Result<> signal(const Job& running, const SignalOrder& order, const std::string& by);

    /// Starts what can start: now, or in a moment if a long queue makes passes dear.
    void dispatch_soon();

    /// Does that, and tries again what could not be finished.
    void tick(const CpuSet& online);

    /// Why the last attempt to start a job failed, if it did.
    [[nodiscard]] const std::string& trouble() const { return trouble_; }
    Books& books() { return books_; }
    [[nodiscard]] const Queue& queue() const { return books_.queue(); }
    [[nodiscard]] const Launcher& launcher() const { return launcher_; }
    [[nodiscard]] const std::map<std::string, Starts>& starts_by_partition() const { return starts_; }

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
    Result<> carry_out(const Decisions& decisions);
    Result<> start(const Grant& grant);
    Result<> put_back(Job job);
    Result<> adopt(Job job, const Launch& launch);
    void attach(Job job, const Launch& launch, Supervised supervised, bool adopted);
    bool send(JobKey key, std::string_view line);
    void remind(Watch& watch);
    void on_supervisor_gone(JobKey key);
    void finish(JobKey key);
    Result<> end_unwatched(Job job, JobState state, Reason reason, const std::string& failure);
    Result<> end(Job& job);
    Result<> wait_again(const Job& job);
    void announce_end(const Job& job);

    Services& services_;
    Guard& guard_;
    Books books_;
    Launcher launcher_;
    CpuSet online_;
    std::map<JobKey, Running> running_;
    std::map<std::string, Starts> starts_;
    Loop::Subscription next_pass_;
    Instant rested_at_{};  // when the last pass has been paid for
    std::string trouble_;
    Instant retry_at_{};
};

}  // namespace jw
