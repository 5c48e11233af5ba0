#include "agent/model/job.hpp"

#include <algorithm>

#include "agent/base/text.hpp"

namespace jw {

bool Owner::is_any_of(const std::vector<std::string>& users) const {
    return contains(users, name) || contains(users, std::to_string(uid));
}

bool Owner::is_in_any_of(const std::vector<std::string>& named_groups) const {
    return std::ranges::any_of(named_groups, [&](const std::string& group) {
        const auto number = parse_number<Gid>(group);
        return contains(group_names, group) || (number && (*number == gid || contains(groups, *number)));
    });
}

Owner Owner::with_primary_group_only() const {
    Owner narrowed = *this;
    narrowed.groups.clear();
    narrowed.group_names.resize(looked_up && !group_names.empty() ? 1 : 0);
    return narrowed;
}

std::optional<JobRef> JobRef::parse(std::string_view id) {
    const auto bar = id.find('_');
    const auto job = parse_number<std::uint64_t>(id.substr(0, bar));
    const auto task = bar == std::string_view::npos ? -1 : parse_number<int>(id.substr(bar + 1));
    if (!job || !task || id.find('-') != std::string_view::npos) return std::nullopt;
    return JobRef{JobKey{*job}, *task};
}

std::string JobRef::str() const {
    const std::string whole = std::to_string(static_cast<std::uint64_t>(job));
    return task < 0 ? whole : fmt::format("{}_{}", whole, task);
}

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

bool Job::kept_to_its_memory() const {
    const Bytes at_a_kill = evidence.memory.value_or(MemoryEvidence{}).use.held();
    return allocation.memory && !has(Finding::memory_overuse) &&
           (allocation.kernel_limits_memory || at_a_kill <= allocation.memory);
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
