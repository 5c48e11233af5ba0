#include "agent/measure/occupancy.hpp"

#include <algorithm>

namespace jw {
namespace {

constexpr std::size_t most_crowders = 3;
constexpr double least_load = 0.05;

JobKey job_of(const Share& share) {
    return share.thread->job;
}

}  // namespace

Occupancy::Occupancy(std::vector<Share> active, const std::map<JobKey, Footing>& footings, Duration elapsed)
    : active_(std::move(active)), footings_(footings), elapsed_(elapsed) {
    std::ranges::stable_sort(active_, {}, job_of);
    for (const Share& share : active_) {
        const auto cpu = static_cast<std::size_t>(share.thread->cpu);
        if (cpu >= by_cpu_.size()) by_cpu_.resize(cpu + 1);
        const Load load = load_of(share);
        by_cpu_[cpu].ran += load.ran;
        by_cpu_[cpu].pressed += load.pressed;
    }
}

Occupancy::Load Occupancy::load_of(const Share& share) const {
    // The threads of a throttled job wait for their quota, not in anyone's way.
    const auto footing = footings_.find(job_of(share));
    const bool throttled = footing != footings_.end() && footing->second.throttled;
    return {share.ran, throttled ? share.ran : std::max(share.ran, share.wanted_busily)};
}

void Occupancy::describe(JobKey job, JobLoad& load) const {
    const auto found = footings_.find(job);
    if (found == footings_.end() || !load.sample.cpu) return;
    const Footing& footing = found->second;

    Load others;
    for (const int cpu : footing.usable) {
        if (static_cast<std::size_t>(cpu) >= by_cpu_.size()) break;
        others.ran += by_cpu_[static_cast<std::size_t>(cpu)].ran;
        others.pressed += by_cpu_[static_cast<std::size_t>(cpu)].pressed;
    }
    std::vector<int> busy_cpus;
    for (const Share& own : std::ranges::equal_range(active_, job, {}, job_of)) {
        if (own.wanted_busily > 0s) busy_cpus.push_back(own.thread->cpu);
        if (!footing.usable.contains(own.thread->cpu)) continue;
        others.ran -= own.ran;
        others.pressed -= load_of(own).pressed;
    }

    // On CPUs of its own, whatever others run there is taken from the job. Where it shares the node, others
    // are entitled to the rest, and crowd it only if they press for more: their use alone cannot show that.
    const int room = std::max(footing.usable.size() - footing.cpus, 0);
    CpuSample& cpu = *load.sample.cpu;
    cpu.crowding = std::max(ratio(room > 0 ? others.pressed : others.ran, elapsed_) - room, 0.0);
    cpu.usable_cpus = footing.usable.size();
    cpu.busy_cpus = CpuSet(std::move(busy_cpus)).size();
    if (cpu.crowding > least_load && cpu.use < footing.cpus) load.crowders = crowders(job, footing.usable);
}

std::vector<ProcessLoad> Occupancy::crowders(JobKey job, const CpuSet& usable) const {
    // Another job is one crowder, however many processes it has.
    std::map<std::pair<JobKey, Comm>, ProcessLoad> by_owner;
    for (const Share& share : active_) {
        const ThreadReading& thread = *share.thread;
        if (thread.job == job || !usable.contains(thread.cpu)) continue;
        const ProcessLoad blank{
            .job = thread.job, .pid = thread.pid, .uid = thread.uid, .name = thread.process_name};
        const Comm name = thread.job == JobKey::none ? thread.process_name : Comm{};
        ProcessLoad& crowder = by_owner.try_emplace({thread.job, name}, blank).first->second;
        crowder.use += ratio(share.ran, elapsed_);
        crowder.busy += ratio(load_of(share).pressed, elapsed_);
    }
    std::vector<ProcessLoad> found;
    for (auto& [owner, crowder] : by_owner) {
        // A neighbour that keeps to its allocation has a right to a shared node's CPUs.
        const auto footing = footings_.find(crowder.job);
        const bool entitled = footing != footings_.end() && footing->second.usable == usable &&
                              crowder.busy < footing->second.cpus + 0.5;
        if (crowder.use >= least_load && !entitled) found.push_back(std::move(crowder));
    }
    std::ranges::sort(found, std::greater{}, &ProcessLoad::use);
    found.resize(std::min(found.size(), most_crowders));
    return found;
}

}  // namespace jw
