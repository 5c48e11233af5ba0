#include "agent/site/strays.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/explain/outsiders.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "agent/site/terminals.hpp"

namespace jw {
namespace {

constexpr double least_use = 0.02;  // of one process, for it to be part of a group
constexpr std::size_t most_named = 8;
constexpr Duration answer_fresh_for = 30s;

}  // namespace

bool Strays::is_spared(Pid pid, Uid uid, bool from_job) const {
    const StrayPolicy& policy = services_.settings.strays;
    if (!is_ordinary_user(uid, policy.min_uid) || discovery_.may_be_in_a_job(pid) ||
        services_.names->may_be_among(uid, policy.allow_users))
        return true;
    const std::string program = policy.allow_programs.empty() ? "" : executable_of(pid);
    const auto allows = [&](const std::string& pattern) {
        return ::fnmatch(pattern.c_str(), program.c_str(), 0) == 0;
    };
    return std::ranges::any_of(policy.allow_programs, allows) ||
           (!from_job && std::ranges::any_of(cgroups_of(pid), is_a_service));
}

void Strays::tick(const CpuSet& online) {
    const StrayPolicy& policy = services_.settings.strays;
    // A login node is where users' processes belong. A new action starts the clocks again.
    if (std::exchange(action_, policy.action) != policy.action || services_.settings.logins.enabled())
        cases_.clear();
    if (services_.settings.logins.enabled()) return;

    std::map<std::pair<Uid, JobKey>, Group> groups;
    for (const ProcessLoad& process : guard_.outsiders()) {
        // A job's idle leftovers belong with its busy ones. An idle login shell is no stray.
        const bool from_job = process.job != JobKey::none;
        if ((from_job || process.use >= least_use) && !is_spared(process.pid, process.uid, from_job)) {
            groups[{process.uid, process.job}].push_back(&process);
        }
    }
    for (const auto& [key, group] : groups) cases_.try_emplace(key);
    for (auto& [key, stray_case] : cases_) {
        stray_case.stray.uid = key.first;
        judge(stray_case, key.second, groups[key], online);
    }
    std::erase_if(cases_,
                  [](const auto& entry) { return !entry.second.episode.open() && !entry.second.kill_at; });
    std::erase_if(answers_, [&](const auto& answer) {
        return std::ranges::none_of(cases_,
                                    [&](const auto& entry) { return entry.first.first == answer.first; });
    });

    const bool under_slurm = std::ranges::any_of(
        schedulers(), [](const Layout* layout) { return layout->scheduler == Scheduler::slurm; });
    const bool acted_on = std::ranges::any_of(
        cases_, [](const auto& entry) { return entry.second.ladder.reached() >= Rung::warn; });
    if (policy.drain && under_slurm && (acted_on || list().empty())) {
        slurm_.keep_drained(acted_on && policy.action != Rung::observe, "busy with processes of no job");
    }
}

void Strays::judge(Case& stray_case, JobKey origin, const Group& group, const CpuSet& online) {
    const StrayPolicy& policy = services_.settings.strays;
    double load = 0;
    for (const ProcessLoad* process : group) load += std::max(process->use, process->busy);
    const Sample tick{.elapsed = guard_.elapsed()};
    if (group.empty() && guard_.measured()) stray_case.episode = {};
    stray_case.episode.step(tick, guard_.measured() ? std::optional(load) : std::nullopt, policy.min_use,
                            std::min<Duration>(policy.after, 1min));
    stray_case.confirmed = stray_case.episode.open() && stray_case.episode.age() >= policy.after;

    if (stray_case.kill_at && now() >= *stray_case.kill_at) {
        stray_case.enclosure.kill();
        const auto is_dead = [](const ProcessStat& process) { return process.state == 'Z'; };
        if (std::ranges::all_of(stray_case.enclosure.processes(), is_dead)) stray_case.kill_at.reset();
        stray_case.episode = {};
        stray_case.ladder = Ladder();
    }
    if (!stray_case.confirmed || stray_case.kill_at) return;
    describe(stray_case.stray, origin, group);
    stray_case.stray.age = stray_case.episode.age();

    // Only what the last sweep saw, and is still the same process, and their children of the same user.
    // One that has been throttled stays, however idle, so that it is released with the others.
    std::vector<ProcessId> processes;
    if (stray_case.throttle)
        std::ranges::copy_if(stray_case.enclosure.orphans(), std::back_inserter(processes), is_alive);
    for (const ProcessLoad* seen : group) {
        const auto process = read_stat(seen->pid);
        if (process && to_comm(process->name) == seen->name && !contains(processes, process->id))
            processes.push_back(process->id);
    }
    stray_case.enclosure.keep(std::move(processes));
    stray_case.enclosure.spare([this, uid = stray_case.stray.uid](const ProcessStat& process) {
        return real_uid(process.id.pid) != uid || is_spared(process.id.pid, uid, true);
    });

    if (!may_act(stray_case)) return;
    if (stray_case.throttle) best_effort(stray_case.throttle->renew());
    const auto age = stray_case.episode.standing() ? std::optional(stray_case.episode.age()) : std::nullopt;
    const Schedule schedule{policy.after, policy.after, policy.after, policy.warn_grace};
    if (const auto rung = stray_case.ladder.climb(policy.action, schedule, {age, age}, tick.elapsed))
        act(stray_case, *rung, online);
}

void Strays::describe(Stray& stray, JobKey origin, const Group& group) {
    stray.user = services_.names->user(stray.uid).value_or(std::to_string(stray.uid));
    if (origin != JobKey::none && stray.origin.empty())
        stray.origin = services_.store.job(origin).value_or({}).id;
    stray.count = static_cast<int>(group.size());
    stray.use = 0;
    stray.processes.clear();
    Group busiest = group;
    std::ranges::stable_sort(busiest, std::greater{}, &ProcessLoad::use);
    for (const ProcessLoad* process : busiest) {
        stray.use += process->use;
        if (stray.processes.size() < most_named)
            stray.processes.push_back({process->pid, printable(process->name)});
    }
}

/// Those that have shown themselves, and Slurm wherever it is set up: its daemon may just be down.
std::vector<const Layout*> Strays::schedulers() const {
    const bool slurm_set_up =
        environment_variable("SLURM_CONF") || ::access("/etc/slurm/slurm.conf", F_OK) == 0;
    std::vector<const Layout*> present;
    for (const Layout& layout : services_.settings.layouts) {
        if (discovery_.seen().contains(layout.name) || (layout.scheduler == Scheduler::slurm && slurm_set_up))
            present.push_back(&layout);
    }
    return present;
}

bool Strays::may_act(Case& stray_case) {
    Stray& stray = stray_case.stray;
    std::vector<std::string> jobs;
    for (const auto& [key, watch] : guard_.watches()) {
        if (watch.job().owner.uid == stray.uid) jobs.push_back(watch.job().id);
    }
    Answer& answer = answers_[stray.uid];
    // A throttle reaches each new process of the group, so it needs a fresh answer as long as it lasts.
    const bool climbing = stray_case.throttle ||
                          stray_case.ladder.reached() < (action_ == Rung::observe ? Rung::kill : action_);
    if (!jobs.empty()) {
        answer = {Holding::some, jobs};
    } else if (now() >= answer.next_ask && (climbing || answer.holding != Holding::none)) {
        ask(stray.uid);
    }

    stray.likely_job = answer.jobs.size() > 1 ? "ambiguous" : answer.jobs.empty() ? "" : answer.jobs.front();
    const std::string problem = discovery_.problem();
    constexpr std::array excuses{"the scheduler has not answered yet", "",
                                 "the user holds an allocation on this node",
                                 "the scheduler does not answer whether the user holds an allocation",
                                 "the scheduler cannot be asked whether the user holds an allocation"};
    stray.spared = problem.empty() ? excuses.at(static_cast<std::size_t>(answer.holding)) : problem;
    if (stray.spared.empty()) return !climbing || now() - answer.heard < answer_fresh_for;
    stray_case.throttle.reset();
    stray_case.ladder = Ladder();
    stray.reached = Rung::observe;
    return false;
}

void Strays::ask(Uid user) {
    Answer& answer = answers_[user];
    const auto present = schedulers();
    if (present.size() != 1 || present.front()->holdings.empty()) {
        answer = {.holding = present.empty() ? Holding::none : Holding::cannot_ask, .heard = now()};
        return;
    }
    answer.next_ask = Instant::max();
    const std::string name = services_.names->user(user).value_or(std::to_string(user));
    const auto command =
        fill_in(present.front()->holdings,
                {{"node", slurm_.node_name()}, {"uid", std::to_string(user)}, {"user", name}});
    ask_scheduler(services_, command, [this, user](const Result<std::string>& text) {
        if (!answers_.contains(user)) return;
        Answer& heard = answers_.at(user);
        heard.jobs.clear();
        const std::string lines = text ? *text : "";
        for (const std::string_view line : split(lines, "\n")) {
            if (is_plain_name(trim(line))) heard.jobs.emplace_back(trim(line));
        }
        // A failed query is not an empty queue, and neither is one that printed something else.
        heard.holding = !heard.jobs.empty()           ? Holding::some
                        : text && trim(lines).empty() ? Holding::none
                                                      : Holding::no_answer;
        heard.heard = now();
        heard.next_ask = now() + (heard.holding == Holding::none
                                      ? answer_fresh_for
                                      : std::min<Duration>(4s * (1 << std::min(heard.asked++, 10)), 1h));
    });
}

void Strays::act(Case& stray_case, Rung rung, const CpuSet& online) {
    Stray& stray = stray_case.stray;
    const std::string notice = stray_notice(stray, rung, action_);
    log(Level::warning, action_ == Rung::observe ? "observed only: " + notice : notice, stray.origin);
    if (action_ == Rung::observe) return;
    tell_terminals(stray.uid, notice);
    if (rung == Rung::throttle) {
        const Restraint one_cpu =
            stray_case.enclosure.plan_cpu_throttle(1, CpuSet({*std::prev(online.end())}));
        auto imposed = Throttle::impose(services_.helper, stray_case.enclosure, one_cpu);
        if (!imposed) {
            log(Level::error, "cannot throttle them: " + imposed.error().message());
            return;
        }
        stray_case.throttle = *std::move(imposed);
    }
    if (rung == Rung::kill) {
        stray_case.enclosure.terminate();
        stray_case.kill_at = now() + services_.settings.policy.kill_grace;
    }
    stray.reached = rung;
    ++services_.actions[{rung, Reason::stray}];
}

std::vector<Stray> Strays::list() const {
    std::vector<Stray> strays;
    for (const auto& [key, stray_case] : cases_) {
        if (stray_case.confirmed) strays.push_back(stray_case.stray);
    }
    return strays;
}

NodeState Strays::state() const {
    NodeState state = NodeState::idle;
    for (const auto& [key, stray_case] : cases_) {
        const auto answer = answers_.find(key.first);
        if (!stray_case.confirmed || answer == answers_.end()) continue;
        const Holding holding = answer->second.holding;
        if (holding == Holding::some) return NodeState::busy;
        state =
            std::max(state, holding == Holding::none || holding == Holding::cannot_ask ? NodeState::zombie
                                                                                       : NodeState::unknown);
    }
    return state;
}

}  // namespace jw
