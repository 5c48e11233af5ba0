#pragma once

#include <map>

#include "agent/guard/guard.hpp"
#include "agent/site/discovery.hpp"
#include "agent/site/slurm.hpp"

namespace jw {

/// The life of other schedulers' jobs on this node: from the first sighting, through the scheduler's answer
/// about the allocation, to its answer about the end. No process of theirs is ever moved.
///
/// The scheduler is asked once at the start and once at the end. A question that fails, or a job that lives
/// on with no process here, is asked again at intervals that grow fourfold.
class ForeignJobs {
public:
    ForeignJobs(Services& services, Guard& guard, Discovery& discovery, SlurmLink& slurm, Topology machine);

    /// Picks up the jobs that the last daemon was watching.
    Result<> recover();
    void tick();

    /// Sends a cancellation that was waiting for the job's last notice.
    void on_written(JobKey key);

    std::function<void(JobKey)> on_ended;

private:
    struct Entry {
        Layout layout;
        std::string raw_id;
        std::string path{};  // of its cgroup
        std::optional<JobFacts> facts{};
        bool owner_seen = false;

        bool asking = false;
        int asked = 0;  // since it was last worth asking at once
        int failures = 0;
        Instant next_ask{};

        std::optional<Instant> idle_since{};
        Instant last_alive{};
        bool cancel_wanted = false;
        std::optional<Job> unsaved{};
    };

    std::optional<JobKey> admit(const Sighting& sighting);
    std::optional<JobKey> open(const Sighting& sighting, Instant started);
    void watch(Job job, Entry entry);
    void attach(JobKey key, const Sighting& sighting);
    void set_owner(JobKey key, const Owner& owner);
    void advance(JobKey key);
    void learn_about_slurm();
    void ask(JobKey key, bool at_end);
    void hear(JobKey key, bool at_end, const Result<JobFacts>& facts);
    void allocate(JobKey key);
    [[nodiscard]] Allocation allocation_of(const Entry& entry, const Cgroup& cgroup) const;
    [[nodiscard]] Delivery way_to_file(JobKey key) const;
    void deliver(JobKey key, const std::string& text, const Children::Done& done);

    void finish(JobKey key, const Result<JobFacts>& facts);

    Services& services_;
    Guard& guard_;
    Discovery& discovery_;
    SlurmLink& slurm_;
    Topology machine_;
    std::map<JobKey, Entry> entries_;
};

}  // namespace jw
