#pragma once

#include <memory>

#include "agent/cgroup/cgroup.hpp"
#include "agent/loop/workers.hpp"
#include "agent/measure/load.hpp"

namespace jw {

/// Measures one job's memory, from its cgroup or else from /proc, and keeps the evidence of OOM kills.
class MemoryWatch {
public:
    /// A fresh reading, if there is one on this tick. Adds it to the job's usage.
    std::optional<Bytes> read(Job& job, const Cgroup& cgroup, const JobLoad& load, Workers& readers);

    /// Reads the cgroup alone, for a job that has no process left.
    void read_last(Job& job, const Cgroup& cgroup) { read_cgroup(job, cgroup, {}); }

    /// The last reading, however old.
    [[nodiscard]] std::optional<Bytes> last() const;

    /// Notes what the memory is made of now, and who holds it.
    void collect_evidence(Job& job, const JobLoad& load) const;

    /// One witness's account of a kill. Several may name the same victim.
    void add(const OomVictim& victim);

    /// Brings the job's OOM record up to date with the witnesses and the cgroup. True if there is a new kill.
    bool record_ooms(Job& job, const Cgroup& cgroup);

private:
    struct Pending {
        std::optional<MemoryUse> use;
        Instant asked{};
    };

    bool read_cgroup(Job& job, const Cgroup& cgroup, const JobLoad& load);
    std::optional<MemoryUse> read_proc(const Job& job, const JobLoad& load, Workers& readers);
    void accept(Job& job, MemoryUse use);
    bool is_settled(const Job& job, const JobLoad& load);
    [[nodiscard]] OomScope scope_of(const Job& job, const Cgroup& cgroup) const;
    [[nodiscard]] MemoryUse use_at_kill() const;

    std::optional<MemoryUse> use_;
    MemoryUse previous_use_;
    std::optional<MemoryCounters> counters_;
    bool counters_current_ = false;   // another scheduler removes the cgroup without waiting for us
    std::vector<OomVictim> victims_;  // not yet in the record

    std::shared_ptr<Pending> pending_ = std::make_shared<Pending>();
    std::size_t processes_when_read_ = 0;
    Duration ran_since_reading_{};
    int ticks_spared_ = 0;
    Bytes resident_when_asked_;
    Instant last_asked_{};
};

}  // namespace jw
