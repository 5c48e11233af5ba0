#include "agent/sched/caps.hpp"

#include "agent/base/text.hpp"

namespace jw {

std::vector<Scope> scopes_of(const Request& request, const SchedulerSettings& settings) {
    std::vector<Scope> scopes;
    if (const Qos* qos = named(settings.qos, request.qos))
        scopes.push_back({"QOS " + qos->name, &qos->limits});
    if (const Partition* partition = named(settings.partitions, request.partition))
        scopes.push_back({"partition " + partition->name, &partition->limits});
    scopes.push_back({"this node", &settings.limits});
    return scopes;
}

Wait Tally::bars(int more_cpus, Bytes more_memory) const {
    if (caps.running_jobs && running >= *caps.running_jobs) return Wait::job_cap;
    if (caps.cpus && cpus + more_cpus > *caps.cpus) return Wait::cpu_cap;
    if (caps.memory && memory + more_memory > *caps.memory) return Wait::memory_cap;
    return Wait::none;
}

std::string Tally::describe(Wait cap) const {
    if (cap == Wait::job_cap)
        return fmt::format("{} {}", whose, count_of(caps.running_jobs.value_or(0), "running job"));
    if (cap == Wait::cpu_cap)
        return fmt::format("{} {}, with {} in use", whose, count_of(caps.cpus.value_or(0), "CPU"), cpus);
    return fmt::format("{} {} of memory, with {} in use", whose, format_size(caps.memory.value_or(Bytes{})),
                       format_size(memory));
}

std::vector<Tally*> Tallies::of(const Job& job, const SchedulerSettings& settings) {
    std::vector<Tally*> found;
    for (const Scope& scope : scopes_of(job.request, settings)) {
        const auto add = [&](const Caps& caps, const char* holder, std::uint32_t id) {
            if (!caps.any()) return;
            const std::string whose = fmt::format("{} allows {}", scope.name, holder);
            found.push_back(&tallies_.try_emplace({whose, id}, Tally{whose, caps}).first->second);
        };
        add(scope.limits->per_user, "each user", job.owner.uid);
        add(scope.limits->per_group, "each group", job.owner.gid);
        add(scope.limits->total, "all users together", 0);
    }
    return found;
}

}  // namespace jw
