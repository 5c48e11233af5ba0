#include "agent/site/logins.hpp"

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/explain/outsiders.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "agent/site/terminals.hpp"

namespace jw {
namespace {

/// A user who is exactly at the limit reads a little above it on some ticks.
constexpr double cpu_margin = 1.1;

}  // namespace

std::vector<Uid> Logins::present() const {
    const LoginPolicy& policy = services_.settings.logins;
    std::vector<Uid> uids;
    for (const std::string& path :
         policy.enabled() ? discovery_.directories_of("/user.slice") : std::vector<std::string>{}) {
        const auto slices = Directory::open(path);
        for (const std::string& name :
             slices ? slices->list(Directory::Only::directories).value_or({}) : std::vector<std::string>{}) {
            const auto uid = parse_number<Uid>(replace_all(replace_all(name, "user-", ""), ".slice", ""));
            if (!uid || !is_ordinary_user(*uid, policy.min_uid) || contains(uids, *uid)) continue;
            if (!services_.names->may_be_among(*uid, policy.allow_users)) uids.push_back(*uid);
        }
    }
    return uids;
}

void Logins::tick(const CpuSet& online) {
    const std::vector<Uid> uids = present();
    const bool new_action =
        std::exchange(action_, services_.settings.logins.action) != services_.settings.logins.action;
    std::erase_if(users_, [&](const auto& entry) { return new_action || !contains(uids, entry.first); });
    for (const Uid uid : uids) judge(uid, users_[uid], online);
    for (auto& [uid, login_case] : cases_)
        login_case.throttled = users_.contains(uid) && !users_.at(uid).throttles.empty();
}

void Logins::judge(Uid uid, User& user, const CpuSet& online) {
    const LoginPolicy& policy = services_.settings.logins;
    if (!user.cpu_time) {
        // Also after a logout and a login between two ticks, which leaves us holding a slice that is gone.
        user.throttles.clear();
        user.enclosure.set_cgroup(
            Cgroup::open(discovery_.directories_of(fmt::format("/user.slice/user-{}.slice", uid))));
        user.enclosure.spare([uid](const ProcessStat& process) { return real_uid(process.id.pid) != uid; });
    }
    const auto before = std::exchange(user.cpu_time, user.enclosure.cgroup().cpu_time());
    if (!user.throttles.empty()) {
        for (const auto& held : user.throttles) best_effort(held->renew());
        if (now() < user.throttled_until) return;
        user.throttles.clear();
        user.cpu = user.memory = {};
        tell_terminals(uid, "The limit on your processes here has expired.");
    }

    const Sample tick{.elapsed = guard_.elapsed()};
    const Duration window = std::min<Duration>(policy.warn_after, 1min);
    const auto counters = policy.memory ? user.enclosure.cgroup().memory() : std::nullopt;
    const bool cpu_known = policy.cpus && before && user.cpu_time && guard_.measured();
    user.cpu.step(tick,
                  cpu_known ? std::optional(ratio(*user.cpu_time - *before, tick.elapsed)) : std::nullopt,
                  policy.cpus.value_or(0) * cpu_margin, window);
    user.memory.step(tick, counters ? std::optional(counters->use.held().real()) : std::nullopt,
                     policy.memory.value_or(Bytes{}).real(), window);
    if (!user.cpu.open() && !user.memory.open()) user.ladder = Ladder();

    const Charge charge{.age = std::max(user.cpu.standing_age(), user.memory.standing_age())};
    const auto rung =
        user.ladder.climb(policy.action, {policy.warn_after, policy.throttle_after}, charge, tick.elapsed);
    if (!rung) return;
    if (rung == Rung::throttle && policy.action == Rung::throttle) throttle(user, online);
    const std::string notice = login_notice(note(uid, user, *rung), policy);
    log(Level::warning, fmt::format("{}user {}: {}", policy.action == Rung::observe ? "observed only: " : "",
                                    cases_.at(uid).user, notice));
    if (policy.action == Rung::observe) {
        cases_.erase(uid);
        return;
    }
    tell_terminals(uid, notice);
    ++services_.actions[{*rung, Reason::login_limit}];
}

void Logins::throttle(User& user, const CpuSet& online) {
    const LoginPolicy& policy = services_.settings.logins;
    std::vector<Restraint> restraints;
    if (policy.cpus) {
        const int count = std::min(*policy.cpus, online.size());
        restraints.push_back(
            user.enclosure.plan_cpu_throttle(count, CpuSet({online.end() - count, online.end()})));
    }
    // Never below what is in use: that would hang every process of the user, the shell to fix it with
    // included.
    if (const auto counters = policy.memory ? user.enclosure.cgroup().memory() : std::nullopt) {
        const auto brake = user.enclosure.cgroup().memory_brake(
            std::max(*policy.memory, counters->use.held() * 1.05 + mib(32)));
        if (brake) restraints.push_back(*brake);
    }
    for (const Restraint& restraint : restraints) {
        auto imposed = Throttle::impose(services_.helper, user.enclosure, restraint);
        if (!imposed) log(Level::error, "cannot throttle a login: " + imposed.error().message());
        if (imposed) user.throttles.push_back(*std::move(imposed));
    }
    user.throttled_until = now() + policy.throttle_for;
}

LoginCase& Logins::note(Uid uid, const User& user, Rung rung) {
    const LoginPolicy& policy = services_.settings.logins;
    LoginCase& noted = cases_[uid] = {.uid = uid,
                                      .user = services_.names->user(uid).value_or(std::to_string(uid)),
                                      .since = wall_now() - std::max(user.cpu.age(), user.memory.age()),
                                      .use = user.cpu.mean(),
                                      .memory = Bytes{1} * user.memory.mean(),
                                      .cpu_limit = policy.cpus,
                                      .memory_limit = policy.memory,
                                      .reached = rung,
                                      .throttled = !user.throttles.empty()};
    if (noted.throttled) noted.throttled_until = wall_now() + policy.throttle_for;
    std::vector<ProcessLoad> own;
    std::ranges::copy_if(guard_.outsiders(), std::back_inserter(own),
                         [uid](const ProcessLoad& process) { return process.uid == uid; });
    const auto weight = [&](const ProcessLoad& process) {
        return user.cpu.standing() ? process.use : process.resident_heap.real();
    };
    std::ranges::stable_sort(own, std::greater{}, weight);
    for (const ProcessLoad& process : own) {
        if (noted.processes.size() < 3 && weight(process) * 10 > weight(own.front()))
            noted.processes.push_back({process.pid, printable(process.name)});
    }
    return noted;
}

}  // namespace jw
