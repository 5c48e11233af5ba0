#include "agent/guard/watch.hpp"

#include <algorithm>

#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "agent/policy/ending.hpp"

namespace jw {

Watch::Watch(Ward ward, Services& services, Notifier& notifier)
    : services_(services),
      notifier_(notifier),
      job_(std::move(ward.job)),
      started_(custody().started),
      enclosure_(std::move(ward.enclosure)),
      output_(std::move(ward.output)),
      ask_to_stop_(std::move(ward.stop)),
      stop_slack_(ward.stop_slack),
      restraints_(job_, enclosure_, services.helper, [this] { save(); }) {
    job_.latest.reset();
    if (!ward.adopted) return;

    if (custody().cpu_throttle) judge_.resume_throttle(custody().held_back);
    restraints_.undo_stale();
    job_.usage.timeline.add(
        {.length = std::max(now() - started_ - job_.usage.timeline.total().length, Duration{})});
    if (job_.stop) signal_stop();
}

JobSummary Watch::summary(bool with_details) const {
    JobSummary row = summarise(job_, with_details);
    row.oversubscribing = with_details && oversubscribing_;
    return row;
}

Footing Watch::footing(const CpuSet& node) const {
    const Allocation& allocation = job_.allocation;
    return {allocation.cpus, allocation.bound ? allocation.cpuset & node : node, restraints_.on_cpu()};
}

void Watch::add(const SignalSent& signal) {
    coroner_.add(signal);
}

void Watch::add_death(const ThreadExit& exit) {
    if (kill_at_) return;  // our own doing
    Death death = coroner_.examine(exit, started_);
    if (death.sender && enclosure_.is_root(death.sender->pid)) {
        if (job_.evidence.passed_on.value_or(PassedOn{}).signal != death.signal) return;
        death.sender.reset();  // the supervisor was only the messenger
    }
    changed_ |= !death.is_routine() && job_.evidence.deaths.size() < 4;
    record_death(job_.evidence.deaths, std::move(death));
    name_senders();
}

void Watch::name_senders() {
    for (Death& death : job_.evidence.deaths) {
        if (!death.sender || !death.sender->user.empty()) continue;
        const Uid uid = death.sender->uid;
        death.sender->user = uid == job_.owner.uid ? job_.owner.name
                             : uid == 0            ? "root"
                                                   : services_.names->user(uid).value_or("");
    }
}

void Watch::add(const OomVictim& victim, bool signals_seen) {
    const bool from_hook = !victim.node_wide;
    if (from_hook) victims_.push_back(victim.pid);
    const bool confirmed = !from_hook || (signals_seen ? coroner_.killed_by_kernel(victim.pid)
                                                       : enclosure_.cgroup().has_memory());
    if (confirmed) memory_.add(victim);
}

bool Watch::owns(const OomVictim& victim) const {
    if (!victim.cgroup.empty() && enclosure_.cgroup().has_memory())
        return enclosure_.cgroup().encloses(victim.cgroup);
    return contains(victims_, victim.pid) ||
           std::ranges::find(load_.processes, victim.pid, &ProcessLoad::pid) != load_.processes.end();
}

void Watch::count(const JobLoad& load) {
    job_.usage.cpu_time += load.ran;
    job_.usage.demand_time += load.wanted;
    job_.usage.read += load.read;
    job_.usage.written += load.written;
}

Sample Watch::step(JobLoad load, const CpuSet& node, std::vector<Crowder> crowders) {
    load_ = std::move(load);
    loaded_at_ = now();
    victims_.clear();
    job_.run_time = loaded_at_ - started_;
    count(load_);
    Sample sample = load_.sample;
    sample.memory = memory_.read(job_, enclosure_.cgroup(), load_, *services_.readers);
    sample.held_back = restraints_.on_cpu() && custody().held_back;
    job_.latest = sample;
    job_.latest->memory = memory_.last();
    job_.usage.add(*job_.latest);
    name_senders();

    const Policy rules = policy();
    if (note_ooms()) {
        save();
        notifier_.tell(job_, output_, event_notice(job_));
    }
    if (!job_.stop) {
        const Decision decision = judge_.step(rules, job_.allocation, sample, job_.run_time);
        note_findings(decision, std::move(crowders));
        judge_waste(rules, job_);
        follow_memory_action(rules);
        restrain(decision, node);
        take_steps(decision.steps, rules);
        if (is_own() && job_.request.time_limit && job_.run_time >= *job_.request.time_limit)
            best_effort(stop(Reason::time_limit));
    }
    if (kill_at_ && loaded_at_ >= *kill_at_) {
        if (!is_own()) keep_orphans();
        enclosure_.kill();
    }
    if (changed_) save();
    return sample;
}

void Watch::note_findings(const Decision& decision, std::vector<Crowder> crowders) {
    const auto found = [this](Finding finding, const auto& now_seen, auto& kept) {
        if (!now_seen) return;
        changed_ |= !job_.has(finding);
        job_.set(finding, true);
        kept = now_seen;
    };
    oversubscribing_ = decision.oversubscription.has_value();
    Evidence& evidence = job_.evidence;
    found(Finding::thread_oversubscription, decision.oversubscription, evidence.oversubscription);
    found(Finding::starved, decision.starvation, evidence.starvation);
    found(Finding::bad_binding, decision.bad_binding, evidence.bad_binding);
    found(Finding::heavy_io, decision.heavy_io, evidence.io_per_second);
    if (decision.starvation && !crowders.empty()) evidence.crowders = std::move(crowders);
    if (decision.memory_overuse) job_.set(Finding::memory_overuse, true);
    if (decision.suspect_memory) memory_.collect_evidence(job_, load_);
    if (!decision.suspect_threads) return;

    // A later burst that comes to nothing must not take the blame for a finding.
    std::vector<Culprit> culprits = culprits_.identify(job_, load_, services_);
    if (!culprits.empty() && decision.oversubscription) evidence.culprits = std::move(culprits);
}

bool Watch::note_ooms() {
    const bool first = !job_.evidence.oom;
    if (!memory_.record_ooms(job_, enclosure_.cgroup()) || !job_.evidence.oom) return false;
    changed_ = true;
    if (!job_.stop) job_.reason = reason_of(job_.evidence.oom->scope);
    if (job_.evidence.oom->scope == OomScope::job) {
        job_.set(Finding::memory_overuse, true);
    }
    if (job_.evidence.oom->scope == OomScope::job && is_own()) {
        // The kernel carried out the rung, at the limit that we gave it.
        if (first) job_.record({Rung::kill, Reason::memory_limit, job_.run_time});
        ++services_.actions[{Rung::kill, Reason::memory_limit}];
    }
    return first;
}

/// A reload that no longer kills for memory takes the kernel's limit away too.
void Watch::follow_memory_action(const Policy& rules) {
    const bool our_limit = is_own() && job_.allocation.kernel_limits_memory;
    if (!our_limit || rules.memory.action == Rung::kill) return;
    if (!enclosure_.cgroup().set_memory_limit(std::nullopt)) return;
    job_.allocation.kernel_limits_memory = false;
    changed_ = true;
}

void Watch::restrain(const Decision& decision, const CpuSet& node) {
    if (!is_own() && (decision.throttle_cpu || decision.hold_memory)) keep_orphans();
    restraints_.follow(decision, node);
}

/// A throttle that could not be imposed is not recorded as done. A kill that could not be stored is not
/// carried out late: the job may have mended by then, so its case starts again.
void Watch::take_steps(const std::vector<Step>& steps, const Policy& rules) {
    for (const Step& step : steps) {
        const bool imposed =
            step.reason == Reason::memory_limit ? restraints_.on_memory() : restraints_.on_cpu();
        if (step.observed) {
            job_.record(step);
            changed_ = true;
            log(Level::info,
                fmt::format("job {}: observed only: would {} for {}", job_.id, name_of(step.rung),
                            name_of(step.reason)),
                job_.id);
        } else if (step.rung == Rung::kill) {
            if (stop(step.reason)) return;
            judge_ = {};
            if (restraints_.on_cpu()) judge_.resume_throttle(custody().held_back);
        } else if (step.rung == Rung::warn || imposed) {
            job_.record(step);
            save();
            announce(step, rules);
        }
    }
}

void Watch::announce(const Step& step, const Policy& rules) {
    ++services_.actions[{step.rung, step.reason}];
    notifier_.tell(job_, output_, step_notice(job_, step, rules));
}

Result<> Watch::stop(Reason reason, const std::string& by) {
    if (job_.stop) return {};
    Job verdict = job_;
    verdict.run_time = now() - started_;
    verdict.reason = reason;
    verdict.stop = {reason, verdict.run_time, by};
    const Step step{Rung::kill, reason, verdict.run_time};
    if (reason != Reason::cancelled) verdict.record(step);
    if (auto saved = services_.save(verdict); !saved && reason != Reason::cancelled) return saved;

    job_ = std::move(verdict);
    if (reason != Reason::cancelled) announce(step, policy());
    signal_stop();
    return {};
}

void Watch::signal_stop() {
    restraints_.release_memory();  // a job that is held cannot act on TERM
    const Duration grace = policy().kill_grace;
    kill_at_ = now() + grace;
    if (ask_to_stop_(grace)) {
        *kill_at_ += stop_slack_;
    } else {
        enclosure_.terminate();
    }
}

void Watch::stop_answered(bool failed) {
    kill_at_ = now() + policy().kill_grace;
    if (!failed) return;
    keep_orphans();
    enclosure_.terminate();
}

void Watch::amend(const std::function<void(Job&)>& change) {
    change(job_);
    save();
}

void Watch::save() {
    changed_ = !services_.save(job_);
}

void Watch::keep_orphans() {
    std::vector<ProcessId> orphans;
    for (const ProcessLoad& seen : load_.processes) {
        // One that started after we saw that pid is someone else.
        const auto process = read_stat(seen.pid);
        if (process && process->started() < loaded_at_ - clock_tick) orphans.push_back(process->id);
    }
    enclosure_.keep(std::move(orphans));
}

Job Watch::conclude(const JobLoad& rest, const Result<Outcome>& outcome) {
    restraints_.release_all();
    count(rest);

    job_.exit = outcome ? outcome->exit : Exit{.failure = outcome.error().message()};
    if (outcome) {
        Usage& usage = job_.usage;
        job_.run_time = outcome->ended - started_;
        usage.cpu_time = std::max(usage.cpu_time, outcome->cpu_time);
        usage.read = std::max(usage.read, outcome->read);
        usage.written = std::max(usage.written, outcome->written);
        usage.largest_process = outcome->largest_process;
        usage.timeline.cut(job_.run_time);
        std::erase_if(job_.evidence.deaths,
                      [&](const Death& death) { return started_ + death.at > outcome->script_ended; });
    }
    memory_.read_last(job_, enclosure_.cgroup());
    const bool new_oom = note_ooms();
    name_senders();

    const Ending ending = judge_ending(job_);
    if (job_.stop && job_.stop->reason != ending.reason) {
        // It ended by itself just before our signal.
        std::erase_if(job_.steps,
                      [&](const Step& step) { return step.rung == Rung::kill && step.at == job_.stop->at; });
        job_.stop.reset();
    }
    job_.close(ending.state, ending.reason, outcome ? outcome->ended_wall : wall_now());
    judge_waste(policy(), job_);
    if (new_oom || (job_.reason == Reason::signal && job_.state == JobState::killed))
        notifier_.tell(job_, output_, event_notice(job_));
    return job_;
}

}  // namespace jw
