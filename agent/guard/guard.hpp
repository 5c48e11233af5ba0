#pragma once

#include <map>
#include <memory>

#include "agent/guard/recorder.hpp"
#include "agent/guard/watch.hpp"
#include "agent/measure/ledger.hpp"
#include "agent/proc/kernel_log.hpp"
#include "agent/sensor/sensor.hpp"

namespace jw {

/// Watches all running jobs, whoever started them: one sweep a tick, shared out among their Watches.
class Guard {
public:
    /// `cpus` are those of this machine that jobs may run on.
    static Result<std::unique_ptr<Guard>> create(Services& services, const CpuSet& cpus);

    /// A new job must not have started yet, or its first children are missed.
    void watch(Ward ward);

    /// Adds a process to a job that is being watched.
    void follow(JobKey job, ProcessId process, Sensor::Role role);

    /// Ends the watch, and returns the job's final record.
    Job conclude(JobKey job, const Result<Outcome>& outcome);

    void tick(const CpuSet& online);

    /// Stores what the jobs have used so far, in one commit. A Watch itself stores only news.
    void save_all();

    [[nodiscard]] Watch* find(JobKey job);
    [[nodiscard]] const std::map<JobKey, Watch>& watches() const { return watches_; }
    [[nodiscard]] const Sensor& sensor() const { return *sensor_; }
    [[nodiscard]] const std::vector<ProcessLoad>& outsiders() const { return ledger_.outsiders(); }

    /// The OOM victims since the last call that no watched job owns.
    std::vector<OomVictim> take_unclaimed_victims() { return std::exchange(unclaimed_, {}); }

    /// The length of the last tick, and whether it measured anything.
    [[nodiscard]] Duration elapsed() const { return elapsed_; }
    [[nodiscard]] bool measured() const { return measured_; }

    /// CPUs in use in the last tick, by jobs or not.
    [[nodiscard]] std::optional<double> load() const;

    [[nodiscard]] bool is_blind() const { return blind_; }
    [[nodiscard]] std::vector<Limitation> limitations() const;
    Notifier& notifier() { return notifier_; }
    Recorder& recorder() { return recorder_; }

private:
    Guard(Services& services, std::unique_ptr<Sensor> sensor, CpuSet cpus);
    void take_events();
    std::vector<Crowder> name_crowders(const JobLoad& load);

    Services& services_;
    std::unique_ptr<Sensor> sensor_;
    CpuSet cpus_;
    Result<KernelLog> kernel_log_;
    std::vector<OomVictim> earlier_victims_;  // from before we started, for the jobs that we pick up
    std::vector<OomVictim> unclaimed_;
    Notifier notifier_;
    Recorder recorder_;
    Ledger ledger_;
    Sweep sweep_;
    Instant saved_at_;
    std::map<JobKey, Watch> watches_;
    Loop::Subscription wake_;
    std::uint64_t lost_ = 0;
    Duration elapsed_{};
    bool measured_ = false;
    bool blind_ = false;
};

}  // namespace jw
