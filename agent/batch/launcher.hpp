#pragma once

#include <memory>
#include <optional>

#include "agent/cgroup/tree.hpp"
#include "agent/confine/enclosure.hpp"
#include "agent/launch/spool.hpp"
#include "agent/model/settings.hpp"
#include "agent/sched/inventory.hpp"

namespace jw {

/// A job's supervisor, as the daemon holds it.
struct Supervised {
    Spool spool;
    Fd control;  // not open if the supervisor has gone
    Enclosure enclosure;
};

/// Makes what a job runs in, which is a cgroup, a spool and a supervisor; finds it again; removes it.
class Launcher {
public:
    /// On cgroup v2 this moves the daemon, so it comes before any thread or child.
    static Result<Launcher> create(const Settings& settings, std::string helper, std::int64_t open_files,
                                   const std::vector<Device>& devices);

    /// Completes a granted job's allocation, custody and paths, to be stored before anything is made.
    void allocate(Job& job, const Launch& launch, const Policy& policy) const;

    /// The supervisor waits to be told to start.
    Result<Supervised> launch(const Job& job, const Launch& launch, const Policy& policy,
                              const Inventory& inventory) const;

    /// What an earlier daemon launched. Nothing if the job certainly never ran; an error if it is lost.
    [[nodiscard]] Result<std::optional<Supervised>> find(const Job& job) const;

    [[nodiscard]] bool has_rebooted_since(const Job& job) const {
        return job.custody && job.custody->boot_id != boot_id_;
    }

    /// Gives a job back those of its CPUs that are `online` again.
    void restore_cpus(const Job& job, const Cgroup& cgroup, const CpuSet& online) const;

    /// What its spool tells of a job whose record is lost, if it still runs. Its allocation is unknown, so it
    /// is never punished.
    [[nodiscard]] std::optional<std::pair<Job, Launch>> salvage(JobKey key) const;

    [[nodiscard]] std::vector<JobKey> spooled() const;
    void clean_up(JobKey job) const;

    /// "v2", "v1" or "none".
    [[nodiscard]] std::string cgroup_version() const;
    [[nodiscard]] const std::vector<Limitation>& limitations() const { return limitations_; }

private:
    explicit Launcher(const Settings& settings) : settings_(&settings) {}
    [[nodiscard]] std::string spool_path(JobKey job) const;
    [[nodiscard]] Result<Cgroup> make_cgroup(const Job& job, const std::vector<Device>& devices) const;
    [[nodiscard]] bool hides_devices() const {
        return cgroups_ && (cgroups_->is_v2() || cgroups_->has("devices"));
    }
    [[nodiscard]] Plan plan(const Job& job, const Launch& launch, const Policy& policy,
                            const Inventory& inventory) const;

    const Settings* settings_;
    std::string helper_;
    std::string remote_;  // the socket of jobwarden-launcher, under systemd
    std::string fronts_;
    std::string boot_id_;
    std::int64_t open_files_ = 0;
    std::unique_ptr<CgroupTree> cgroups_;
    std::vector<Limitation> limitations_;
};

/// What the settings name for jobs, and this node lacks.
std::vector<Limitation> obstacles_to_jobs(const SchedulerSettings& settings,
                                          const std::vector<Device>& devices);
/// The file that gets the job's error output, relative to its directory.
std::string error_path(const Job& job, const Launch& launch);

}  // namespace jw
