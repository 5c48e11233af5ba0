#include "agent/policy/overrides.hpp"

namespace jw {
namespace {

bool matches(const PolicyOverride& rule, const Owner& owner, const std::string& partition) {
    return (rule.users.empty() || owner.is_any_of(rule.users)) &&
           (rule.groups.empty() || owner.is_in_any_of(rule.groups)) &&
           (rule.partitions.empty() || contains(rule.partitions, partition));
}

Policy choose_policy(const Settings& settings, Scheduler scheduler, const Owner& owner,
                     const std::string& partition, const Allocation& allocation) {
    Policy policy = settings.policy;
    Rung ceiling = Rung::kill;
    for (const PolicyOverride& rule : settings.overrides) {
        if (matches(rule, owner, partition)) policy = rule.policy;
        // We cannot tell whether this rule is the job's, and nothing is punished on "unknown".
        const bool by_name = !rule.users.empty() || !rule.groups.empty();
        if ((by_name && !owner.looked_up) || (!rule.partitions.empty() && partition.empty()))
            ceiling = Rung::warn;
    }
    const auto limit = [&](auto& rules) {
        const bool hands_off = scheduler != Scheduler::jobwarden && (!rules.chosen || allocation.cpus == 0);
        rules.action = hands_off ? Rung::observe : std::min(rules.action, ceiling);
    };
    limit(policy.threads);
    limit(policy.memory);
    limit(policy.io);
    // The limit is that scheduler's, and may have been raised. The kernel enforces whatever it is now.
    if (scheduler != Scheduler::jobwarden && allocation.kernel_limits_memory)
        policy.memory.action = std::min(policy.memory.action, Rung::warn);
    return policy;
}

}  // namespace

Policy policy_for(const Settings& settings, const RecordedJob& job) {
    return choose_policy(settings, job.scheduler, job.owner, job.partition, job.allocation);
}

Policy policy_for(const Settings& settings, const Job& job) {
    return choose_policy(settings, job.scheduler, job.owner, job.request.partition, job.allocation);
}

}  // namespace jw
