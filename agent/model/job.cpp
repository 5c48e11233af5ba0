#include "agent/model/job.hpp"

#include <algorithm>

namespace jw {

void Job::set(Finding finding, bool found) {
    std::erase(findings, finding);
    if (found) findings.insert(std::ranges::lower_bound(findings, finding), finding);
}

void Job::close(JobState final_state, Reason why, WallTime time) {
    state = final_state;
    reason = why;
    ended = time;
    latest.reset();
    custody.reset();
}

void Job::record(const Step& step) {
    // A job can offend and mend for weeks. How it began and how it ended are what matter.
    constexpr std::size_t most_steps = 32;
    if (steps.size() == most_steps) steps.erase(steps.begin() + most_steps / 2);
    steps.push_back(step);
}

std::vector<Rung> rungs_of(const std::vector<Step>& steps, bool observed) {
    std::vector<Rung> reached;
    for (const Rung rung : {Rung::warn, Rung::throttle, Rung::kill}) {
        const auto matches = [&](const Step& step) { return step.rung == rung && step.observed == observed; };
        if (std::ranges::any_of(steps, matches)) reached.push_back(rung);
    }
    return reached;
}

std::optional<Bytes> Job::memory_peak() const {
    // The kernel drops the cache before it kills, so at the limit its own mark is memory held.
    if (evidence.oom && evidence.oom->scope == OomScope::job) {
        return usage.kernel_peak ? usage.kernel_peak : allocation.memory;
    }
    if (!usage.memory_at_peak) return std::nullopt;
    // A spike between ticks counts as far as both of the kernel's marks vouch for it.
    const Bytes spike =
        std::min(usage.kernel_peak.value_or(Bytes{}) - usage.cache_peak, usage.largest_process);
    return std::max(usage.memory_at_peak->held(), spike);
}

}  // namespace jw
