#pragma once

#include <functional>
#include <memory>

#include "agent/guard/culprit_watch.hpp"
#include "agent/guard/memory_watch.hpp"
#include "agent/guard/notifier.hpp"
#include "agent/guard/restraints.hpp"
#include "agent/launch/spool.hpp"
#include "agent/measure/coroner.hpp"
#include "agent/model/status.hpp"
#include "agent/policy/judge.hpp"
#include "agent/policy/overrides.hpp"

namespace jw {

/// What the guard needs from whoever started a job.
struct Ward {
    Job job{};
    Enclosure enclosure{};
    Delivery output{};
    bool adopted = false;  // it ran before we began to watch

    /// Asks for TERM now and KILL after `grace`. False if nobody was there to ask.
    std::function<bool(Duration grace)> stop{};

    /// How long past the grace we wait for that before we send KILL ourselves.
    Duration stop_slack = 2s;
};

/// Guards one running job: takes its measurements to the policy, carries out the decisions, keeps the
/// evidence.
class Watch {
public:
    Watch(Ward ward, Services& services, Notifier& notifier);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    [[nodiscard]] const Job& job() const { return job_; }
    [[nodiscard]] const Enclosure& enclosure() const { return enclosure_; }
    Enclosure& enclosure() { return enclosure_; }
    [[nodiscard]] const JobLoad& load() const { return load_; }

    [[nodiscard]] JobSummary summary(bool with_details) const;

    /// For what another scheduler tells of its job.
    void amend(const std::function<void(Job&)>& change);

    [[nodiscard]] Footing footing(const CpuSet& node) const;

    void add(const SignalSent& signal);
    void add_death(const ThreadExit& exit);

    /// From the eBPF hook, which also fires for tasks that were dying anyway, or from the kernel's log.
    void add(const OomVictim& victim, bool signals_seen);
    [[nodiscard]] bool owns(const OomVictim& victim) const;

    void miss_deaths() { job_.evidence.saw_every_death = false; }

    /// One tick. Returns the sample that the policy saw.
    Sample step(JobLoad load, const CpuSet& node, std::vector<Crowder> crowders);

    /// Stores the verdict, and only then signals. A cancellation goes ahead even if it cannot be stored.
    Result<> stop(Reason reason, const std::string& by = {});

    /// The scheduler that was asked to stop the job has answered. If it `failed`, we send the TERM ourselves.
    void stop_answered(bool failed);

    /// Holds on to the processes that were last seen, for a job that has no supervisor to gather its orphans.
    void keep_orphans();

    /// The job's final record. Without an outcome, how it ended is unknown, for the reason given.
    Job conclude(const JobLoad& rest, const Result<Outcome>& outcome);

private:
    [[nodiscard]] Policy policy() const { return policy_for(services_.settings, job_); }
    [[nodiscard]] bool is_own() const { return job_.scheduler == Scheduler::jobwarden; }
    [[nodiscard]] Custody& custody() { return job_.custody.value(); }
    void count(const JobLoad& load);
    void note_findings(const Decision& decision, std::vector<Crowder> crowders);
    bool note_ooms();
    void name_senders();
    void restrain(const Decision& decision, const CpuSet& node);
    void follow_memory_action(const Policy& rules);
    void take_steps(const std::vector<Step>& steps, const Policy& rules);
    void announce(const Step& step, const Policy& rules);
    void signal_stop();
    void save();

    Services& services_;
    Notifier& notifier_;
    Job job_;
    Instant started_;
    Enclosure enclosure_;
    Delivery output_;
    std::function<bool(Duration)> ask_to_stop_;
    Duration stop_slack_;

    Judge judge_;
    Coroner coroner_;
    MemoryWatch memory_;
    CulpritWatch culprits_;
    JobLoad load_;  // of the last tick
    Instant loaded_at_{};
    std::vector<Pid> victims_;

    Restraints restraints_;
    std::optional<Instant> kill_at_;
    bool oversubscribing_ = false;
    bool changed_ = false;
};

}  // namespace jw
