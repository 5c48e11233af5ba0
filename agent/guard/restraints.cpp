#include "agent/guard/restraints.hpp"

#include "agent/loop/log.hpp"

namespace jw {
namespace {

/// CPUs to hold a job to. Its own, unless they are offline or of a topology that is only described.
CpuSet throttle_target(const Allocation& allocation, const CpuSet& node) {
    if (!allocation.cpuset.empty() && node.includes(allocation.cpuset)) return allocation.cpuset;
    const std::vector<int> real(node.begin(), node.end());
    const std::size_t first =
        allocation.cpuset.empty() ? 0 : static_cast<std::size_t>(*allocation.cpuset.begin());
    std::vector<int> chosen;
    for (std::size_t i = 0; i < static_cast<std::size_t>(allocation.cpus) && i < real.size(); ++i) {
        chosen.push_back(real[(first + i) % real.size()]);
    }
    return CpuSet(std::move(chosen));
}

}  // namespace

void Restraints::undo_stale() {
    Custody& custody = job_.custody.value();
    for (std::optional<Restraint>* record :
         {&custody.cpu_throttle, &custody.cpu_weight, &custody.memory_hold}) {
        if (const auto stale = std::exchange(*record, std::nullopt)) best_effort(enclosure_.undo(*stale));
    }
}

void Restraints::follow(const Decision& decision, const CpuSet& node) {
    const Allocation& allocation = job_.allocation;
    Custody& custody = job_.custody.value();
    custody.held_back = decision.held_back;
    keep(cpu_, custody.cpu_throttle, decision.throttle_cpu,
         [&] { return enclosure_.plan_cpu_throttle(allocation.cpus, throttle_target(allocation, node)); });
    // Under a quota alone it would take its share in bursts on every CPU, its neighbours' too.
    const bool yields = cpu_ && !allocation.bound && !custody.cpu_throttle->file.empty();
    const auto weight = yields && !weight_ ? enclosure_.cgroup().lowest_weight() : std::nullopt;
    keep(weight_, custody.cpu_weight, yields && (weight_ || weight),
         [&] { return weight.value_or(Restraint{}); });
    keep(memory_, custody.memory_hold, decision.hold_memory,
         [&] { return enclosure_.plan_memory_hold(allocation.memory.value_or(job_.node_memory)); });
}

void Restraints::release_memory() {
    memory_.reset();
    job_.custody.value().memory_hold.reset();
}

void Restraints::release_all() {
    cpu_.reset();
    weight_.reset();
    memory_.reset();
}

void Restraints::keep(std::unique_ptr<Throttle>& throttle, std::optional<Restraint>& record, bool wanted,
                      const std::function<Restraint()>& plan) {
    if (!wanted) {
        if (throttle && &throttle != &weight_)
            log(Level::info, fmt::format("job {}: its throttle is lifted", job_.id), job_.id);
        throttle.reset();
        if (std::exchange(record, std::nullopt)) save_();
        return;
    }
    if (throttle) {
        best_effort(throttle->renew());
        return;
    }
    record = plan();
    save_();
    auto imposed = Throttle::impose(helper_, enclosure_, *record);
    if (imposed) {
        throttle = *std::move(imposed);
        return;
    }
    record.reset();
    if (!std::exchange(complained_, true))
        log(Level::error, fmt::format("job {}: cannot throttle it: {}", job_.id, imposed.error().message()),
            job_.id);
}

}  // namespace jw
