#include "agent/guard/memory_watch.hpp"

#include <algorithm>

#include "agent/measure/culprits.hpp"
#include "agent/os/system.hpp"
#include "agent/proc/memory.hpp"

namespace jw {
namespace {

constexpr Duration routine_reading_every = 10s;
constexpr Duration stale_after = 20s;
constexpr std::size_t most_victims = 8;

void list_tmpfs_files(const Job& job, MemoryEvidence& evidence) {
    // Other jobs of the same user may have files there too, so none is named unless they fit the job's share.
    if (evidence.use.tmpfs * 4 < evidence.use.held() || !job.started) return;
    Bytes left = evidence.use.tmpfs * 1.1;
    for (MemoryHolder& file : tmpfs_files(job.owner.uid, *job.started)) {
        if (file.size > left) continue;
        left = left - file.size;
        evidence.files.push_back(std::move(file));
    }
}

}  // namespace

std::optional<Bytes> MemoryWatch::read(Job& job, const Cgroup& cgroup, const JobLoad& load,
                                       Workers& readers) {
    if (cgroup.has_memory())
        return !is_settled(job, load) && read_cgroup(job, cgroup, load) ? last() : std::nullopt;
    const auto use = read_proc(job, load, readers);
    if (!use) return std::nullopt;
    accept(job, *use);
    return last();
}

/// A cgroup's memory is the dearest reading of a tick. One is spared for a job that is far from its limit,
/// and whose processes the sweep shows unchanged. Files in tmpfs and the cache can still grow, but only while
/// it runs.
bool MemoryWatch::is_settled(const Job& job, const JobLoad& load) {
    Bytes resident;
    for (const ProcessLoad& process : load.processes)
        resident += process.resident_heap + process.resident_shared;
    ran_since_reading_ += load.ran;
    const bool unchanged = load.processes.size() == processes_when_read_ &&
                           resident <= resident_when_asked_ * 1.01 && resident >= resident_when_asked_ * 0.99;
    const bool near_limit = job.allocation.memory && last() >= *job.allocation.memory * 0.5;
    if (use_ && unchanged && !near_limit && victims_.empty() && ran_since_reading_ < 2s && load.sample.cpu &&
        ++ticks_spared_ < 10)
        return true;
    resident_when_asked_ = resident;
    processes_when_read_ = load.processes.size();
    ran_since_reading_ = {};
    ticks_spared_ = 0;
    return false;
}

std::optional<Bytes> MemoryWatch::last() const {
    if (!use_) return std::nullopt;
    return use_->held();
}

void MemoryWatch::accept(Job& job, MemoryUse use) {
    // Other schedulers hand out memory without huge pages.
    if (job.scheduler != Scheduler::jobwarden) use.huge = {};
    previous_use_ = use_.value_or(MemoryUse{});
    use_ = use;
    job.usage.add(use);
}

bool MemoryWatch::read_cgroup(Job& job, const Cgroup& cgroup, const JobLoad& load) {
    const auto counters = cgroup.memory();
    counters_current_ = counters.has_value();
    if (!counters) return false;
    counters_ = counters;
    job.usage.kernel_peak = counters->peak;
    Bytes mapped;
    for (const ProcessLoad& process : load.processes) mapped += process.resident_shared;
    MemoryUse use = counters->use;
    use.shared = std::min(use.tmpfs, mapped);
    use.tmpfs = use.tmpfs - use.shared;
    accept(job, use);
    return true;
}

/// Summed RSS counts shared pages many times over, so it only decides how often to take the true reading,
/// which walks page tables. That is asked for on one tick and used on the next.
std::optional<MemoryUse> MemoryWatch::read_proc(const Job& job, const JobLoad& load, Workers& readers) {
    const Instant at = now();
    auto fresh = std::exchange(pending_->use, std::nullopt);
    if (at - pending_->asked > stale_after) fresh.reset();

    Bytes resident;
    std::vector<Pid> pids;
    for (const ProcessLoad& process : load.processes) {
        resident += process.resident_heap + process.resident_shared;
        pids.push_back(process.pid);
    }
    const Bytes highest = std::max(resident, fresh.value_or(use_.value_or(MemoryUse{})).held());
    const bool suspect = job.allocation.memory && highest >= *job.allocation.memory * 0.75;
    const bool changed = resident > resident_when_asked_ * 1.1 || resident < resident_when_asked_ * 0.9;
    if (!suspect && !changed && at - last_asked_ < routine_reading_every) return fresh;

    resident_when_asked_ = resident;
    last_asked_ = at;
    using Reading = std::optional<MemoryUse>;
    readers.run<Reading>(
        "memory " + job.id, stale_after, [pids = std::move(pids)] { return proportional_memory(pids); },
        [pending = pending_, at](const std::optional<Reading>& reading) {
            if (reading) *pending = {*reading, at};
        });
    return fresh;
}

void MemoryWatch::collect_evidence(Job& job, const JobLoad& load) const {
    // An OOM kill's evidence is of the moment that mattered, and so is that of the highest reading.
    if (!use_ || job.evidence.oom || (job.evidence.memory && job.evidence.memory->use.held() >= use_->held()))
        return;
    MemoryEvidence& evidence = job.evidence.memory.emplace(MemoryEvidence{*use_, find_memory_holders(load)});
    list_tmpfs_files(job, evidence);
}

void MemoryWatch::add(const OomVictim& victim) {
    const auto known = std::ranges::find(victims_, victim.pid, &OomVictim::pid);
    if (known == victims_.end()) {
        victims_.push_back(victim);
    } else if (victim.node_wide) {
        *known = victim;  // the kernel's log says more than the hook
    }
}

OomScope MemoryWatch::scope_of(const Job& job, const Cgroup& cgroup) const {
    if (!victims_.empty() && victims_.back().node_wide == true) return OomScope::node;
    if (!victims_.empty() && !victims_.back().full_cgroup.empty()) {
        return victims_.back().at_own_limit || cgroup.encloses(victims_.back().full_cgroup) ? OomScope::job
                                                                                            : OomScope::node;
    }
    // A limit that we know of, and the kernel saying that some cgroup reached one.
    const bool at_a_limit =
        !victims_.empty() && victims_.back().node_wide == false && job.allocation.kernel_limits_memory;
    if (!counters_current_ || !job.allocation.memory) return at_a_limit ? OomScope::job : OomScope::node;
    if (counters_->ooms_at_limit) return *counters_->ooms_at_limit > 0 ? OomScope::job : OomScope::node;
    const bool reached_limit =
        job.allocation.kernel_limits_memory && counters_->peak >= *job.allocation.memory * 0.98;
    return reached_limit ? OomScope::job : OomScope::node;
}

/// The kill came between two readings and freed what it was about, so each figure is the highest that the
/// reading before, the reading after, or the victim itself vouches for.
MemoryUse MemoryWatch::use_at_kill() const {
    MemoryUse use = use_.value_or(MemoryUse{});
    const Bytes all_shared = std::max(use.shared + use.tmpfs, previous_use_.shared + previous_use_.tmpfs);
    use.heap = std::max(use.heap, previous_use_.heap);
    use.shared = std::max(use.shared, previous_use_.shared);
    for (const OomVictim& victim : victims_) {
        use.heap = std::max(use.heap, victim.heap);
        use.shared = std::max(use.shared, victim.shared);
    }
    use.tmpfs = all_shared - use.shared;
    return use;
}

bool MemoryWatch::record_ooms(Job& job, const Cgroup& cgroup) {
    OomRecord record = job.evidence.oom.value_or(OomRecord{});
    std::erase_if(victims_, [&](const OomVictim& victim) {
        return std::ranges::find(record.victims, victim.pid, &MemoryHolder::pid) != record.victims.end();
    });
    // The kernel's log can hold victims of an earlier cgroup of this name, so our own cgroup's count is the
    // authority. Another scheduler's tasks are in cgroups below the job's, whose kills v1 does not add up.
    const int counted = counters_current_ ? counters_->oom_kills : 0;
    const bool authoritative = counters_current_ && job.scheduler == Scheduler::jobwarden;
    const int named =
        record.victims.size() < most_victims ? static_cast<int>(record.victims.size()) : record.kills;
    const int kills = authoritative
                          ? counted
                          : std::max({counted, record.kills, named + static_cast<int>(victims_.size())});
    const auto unnamed = std::max<std::ptrdiff_t>(kills - std::ssize(record.victims), 0);
    if (std::ssize(victims_) > unnamed) victims_.erase(victims_.begin(), victims_.end() - unnamed);
    const bool is_new = kills > record.kills;
    if (!is_new && victims_.empty()) return false;

    record.kills = kills;
    record.scope = scope_of(job, cgroup);
    if (!victims_.empty()) {
        record.bound_to_numa = victims_.back().bound_to_numa;
        record.at_inner_limit =
            victims_.back().at_inner_limit ||
            cgroup.encloses(victims_.back().full_cgroup.substr(0, victims_.back().full_cgroup.rfind('/')));
    }
    MemoryEvidence evidence{use_at_kill()};
    for (const OomVictim& victim : victims_) {
        if (record.victims.size() == most_victims) record.victims.erase(record.victims.begin() + 1);
        record.victims.push_back({victim.name, victim.pid, victim.heap + victim.shared});
        if (record.victims.back().size >= mib(4)) evidence.processes = {record.victims.back()};
    }
    list_tmpfs_files(job, evidence);
    if (is_new) job.evidence.memory = std::move(evidence);
    job.evidence.oom = std::move(record);
    victims_.clear();
    return is_new;
}

}  // namespace jw
