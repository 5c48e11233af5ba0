#include "agent/policy/ending.hpp"

#include <csignal>

namespace jw {
namespace {

/// A shell passes a child's signal on at once, or after a trap's clean-up.
constexpr Duration passed_on_within = 1min;

Ending ending_by_signal(int signal, const Death* death) {
    const bool from_outside = death != nullptr && death->sender && !death->sender->in_job;
    const bool own_fault = is_crash(signal) || signal == SIGPIPE;
    return {own_fault && !from_outside ? JobState::failed : JobState::killed, Reason::signal};
}

}  // namespace

bool is_oom_victim(const Job& job, const Death& death) {
    if (!job.evidence.oom || death.signal != SIGKILL) return false;
    const auto& victims = job.evidence.oom->victims;
    return death.from_kernel || std::ranges::find(victims, death.pid, &MemoryHolder::pid) != victims.end();
}

Reason reason_of(OomScope scope) {
    return scope == OomScope::job ? Reason::memory_limit : Reason::node_out_of_memory;
}

std::optional<int> reported_signal(const Exit& exit) {
    if (exit.signal) return exit.signal;
    if (exit.code > 128 && exit.code <= 128 + 64) return *exit.code - 128;
    return std::nullopt;
}

const Death* fatal_death(const Job& job) {
    if (!job.exit) return nullptr;
    const auto signal = reported_signal(*job.exit);
    const Death* found = nullptr;
    for (const Death& death : job.evidence.deaths) {
        const bool is_script = death.pid == job.exit->pid;
        const bool fits =
            job.exit->signal && job.exit->pid != 0 ? is_script : job.run_time - death.at < passed_on_within;
        if (death.signal == signal && fits) found = &death;
    }
    return found;
}

Ending judge_ending(const Job& job) {
    const Exit exit = job.exit.value_or(Exit{});
    const bool status_known = exit.code || exit.signal;
    if (job.stop && (exit.after_stop || !status_known)) {
        const bool cancelled = job.stop->reason == Reason::cancelled;
        return {cancelled ? JobState::cancelled : JobState::killed, job.stop->reason};
    }

    const JobState by_status = exit.code == 0 ? JobState::completed : JobState::failed;
    const auto signal = reported_signal(exit);
    const Death* death = fatal_death(job);
    if (const auto& oom = job.evidence.oom) {
        const bool killed_by_someone = death != nullptr && death->sender && !is_oom_victim(job, *death);
        if (killed_by_someone) return ending_by_signal(death->signal, death);
        return {signal == SIGKILL || !status_known ? JobState::killed : by_status, reason_of(oom->scope)};
    }
    if (!status_known) return {JobState::failed, Reason::unknown};
    if (!signal) return {by_status, Reason::none};
    if (exit.signal || death != nullptr) return ending_by_signal(*signal, death);

    // 128 + N with no death to match: a plain `exit 137`, unless a child could have died unseen.
    const bool ruled_out = job.evidence.saw_every_death || !exit.had_children;
    return {JobState::failed, ruled_out ? Reason::none : Reason::unknown};
}

}  // namespace jw
