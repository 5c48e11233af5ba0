#include "agent/config/policy.hpp"

#include <algorithm>

namespace jw {
namespace {

/// The times that are spelled out must be in order. The others give way to them.
void read_schedule(Section& section, Schedule& schedule, bool can_throttle) {
    const bool warn = section.read("warn_after", schedule.warn_after);
    const bool throttle = can_throttle && section.read("throttle_after", schedule.throttle_after);
    const bool kill = section.read("kill_after", schedule.kill_after);
    section.read("warn_grace", schedule.warn_grace);

    if (!warn && throttle) schedule.warn_after = std::min(schedule.warn_after, schedule.throttle_after);
    if (!warn && kill) schedule.warn_after = std::min(schedule.warn_after, schedule.kill_after);
    if (!throttle && kill) schedule.throttle_after = std::min(schedule.throttle_after, schedule.kill_after);
    if (!throttle) schedule.throttle_after = std::max(schedule.throttle_after, schedule.warn_after);
    if (!kill) schedule.kill_after = std::max(schedule.kill_after, schedule.throttle_after);
    if (schedule.throttle_after < schedule.warn_after)
        section.refuse("throttle_after", fail("comes before warn_after"));
    if (schedule.kill_after < schedule.throttle_after) {
        section.refuse("kill_after", fail("comes before {}", throttle ? "throttle_after" : "warn_after")
                                         .with_hint("each is counted from the start of the offence"));
    }
}

void read_threads(Section section, ThreadPolicy& policy) {
    policy.chosen |= section.read("action", policy.action);
    read_schedule(section, policy.schedule, true);
    // The lower bounds keep a job within its allocation innocent under any settings.
    section.read("use_factor", policy.use_factor, 1, 1000);
    section.read("use_slack", policy.use_slack, 0.1, 1000);
    section.read("busy_factor", policy.busy_factor, 1, 1000);
    section.read("busy_slack", policy.busy_slack, 0.5, 1000);
    section.read("fill", policy.fill, 0.5, 1);
    section.read("crowding", policy.crowding, 0.01, 0.5);
    section.finish();
}

void read_memory(Section section, MemoryPolicy& policy) {
    policy.chosen |= section.read("action", policy.action);
    section.read("warn_at", policy.warn_at, 0.1, 1);
    section.read("throttle_for", policy.throttle_for, 1s, 24h);
    section.finish();
}

void read_io(Section section, IoPolicy& policy) {
    if (Bytes limit; section.read("limit", limit))
        policy.limit = limit > Bytes{} ? std::optional(limit) : std::nullopt;
    const bool chosen = section.read("action", policy.action);
    policy.chosen |= chosen;
    if (chosen && !policy.limit) section.warn("action", "has no effect without a limit");
    if (policy.action == Rung::throttle) {
        section.refuse("action", fail("I/O cannot be throttled").with_hint("use observe, warn or kill"));
    }
    read_schedule(section, policy.schedule, false);
    section.finish();
}

void read_waste(Section section, WastePolicy& policy) {
    section.read("cpu_share", policy.cpu_share, 0, 1);
    section.read("memory_share", policy.memory_share, 0, 1);
    section.read("memory_floor", policy.memory_floor);
    section.finish();
}

void read_rules(Section& section, Policy& policy) {
    section.read("kill_grace", policy.kill_grace, 0s, 1h);
    read_threads(section.table("threads"), policy.threads);
    read_memory(section.table("memory"), policy.memory);
    read_io(section.table("io"), policy.io);
    read_waste(section.table("waste"), policy.waste);
}

PolicyOverride read_override(Section section, const Settings& settings) {
    PolicyOverride rule{.policy = settings.policy};
    section.read("users", rule.users);
    section.read("groups", rule.groups);
    section.read("partitions", rule.partitions);
    if (bool exempt = false; section.read("exempt", exempt) && exempt) {
        rule.policy.threads.action = rule.policy.memory.action = rule.policy.io.action = Rung::observe;
    }
    read_rules(section, rule.policy);
    section.finish();
    if (rule.users.empty() && rule.groups.empty() && rule.partitions.empty()) {
        section.refuse("", fail("names no users, groups or partitions"));
    }
    for (const std::string& partition : rule.partitions) {
        // Where another scheduler may run the node, it may be one of its.
        if (settings.scheduler.enabled == true &&
            named(settings.scheduler.partitions, partition) == nullptr) {
            section.warn("partitions", fmt::format("there is no partition {}", quote(partition)));
        }
    }
    return rule;
}

template <typename Rules>
void read_users(Section& section, Rules& policy) {
    if (int least = 0; section.read("min_uid", least, 1, std::numeric_limits<int>::max()))
        policy.min_uid = static_cast<Uid>(least);
    section.read("allow_users", policy.allow_users);
}

void read_strays(Section section, StrayPolicy& policy) {
    section.read("action", policy.action);
    section.read("after", policy.after);
    section.read("warn_grace", policy.warn_grace);
    section.read("min_use", policy.min_use, 0.05, 10'000);
    read_users(section, policy);
    section.read("allow_programs", policy.allow_programs);
    section.read("drain", policy.drain);
    section.finish();
    if (!std::ranges::all_of(policy.allow_programs,
                             [](const std::string& path) { return path.starts_with('/'); })) {
        section.refuse("allow_programs",
                       fail("takes absolute paths, since any user can give a process any name"));
    }
}

void read_logins(Section section, LoginPolicy& policy) {
    if (int cpus = 0; section.read("cpus", cpus, 1, 8192)) policy.cpus = cpus;
    if (Bytes memory; section.read("memory", memory)) policy.memory = memory;
    section.read("action", policy.action);

    const bool warn = section.read("warn_after", policy.warn_after);
    const bool throttle = section.read("throttle_after", policy.throttle_after);
    if (warn && throttle && policy.throttle_after < policy.warn_after)
        section.refuse("throttle_after", fail("comes before warn_after"));
    if (!warn) policy.warn_after = std::min(policy.warn_after, policy.throttle_after);
    section.read("throttle_for", policy.throttle_for, 1s);
    read_users(section, policy);
    section.finish();
    if (policy.action == Rung::kill)
        section.refuse("action", fail("logins are never killed").with_hint("use observe, warn or throttle"));
    if (section.present() && !policy.enabled()) section.warn("", "has no effect without cpus or memory");
}

}  // namespace

void read_policies(Section section, Settings& settings) {
    read_rules(section, settings.policy);
    read_strays(section.table("strays"), settings.strays);
    read_logins(section.table("logins"), settings.logins);
    for (const Section& rule : section.tables("override"))
        settings.overrides.push_back(read_override(rule, settings));
    section.finish();
}

}  // namespace jw
