#include "agent/measure/coroner.hpp"

#include <algorithm>
#include <csignal>

namespace jw {
namespace {

constexpr std::size_t most_signals = 256;
constexpr std::size_t most_deaths = 12;

/// A handler that cleans up and raises the signal again takes about this long at most.
constexpr Duration raised_again_within = 30s;

}  // namespace

void Coroner::add(const SignalSent& signal) {
    if (recent_.size() == most_signals) recent_.pop_front();
    recent_.push_back(signal);
}

Death Coroner::examine(const ThreadExit& exit, Instant job_start) const {
    Death death{.pid = exit.thread.pid,
                .name = printable(exit.thread.process_name),
                .signal = exit.fatal_signal,
                .at = exit.at - job_start};
    const SignalSent* cause = nullptr;
    for (const SignalSent& sent : recent_) {
        if (sent.target != death.pid || sent.signal != death.signal || sent.at < exit.thread.started)
            continue;
        // Only the first SIGKILL kills, and a process that raises a signal it has just caught is not its
        // source.
        const bool repeats = cause != nullptr && sent.sender && sent.sender->pid == sent.target &&
                             sent.at - cause->at < raised_again_within;
        if (cause == nullptr || (sent.signal != SIGKILL && !repeats)) cause = &sent;
    }
    if (cause != nullptr) {
        death.sender = cause->sender;
        death.from_kernel = cause->from_kernel;
    }
    return death;
}

bool Coroner::killed_by_kernel(Pid pid) const {
    return std::ranges::any_of(recent_, [pid](const SignalSent& sent) {
        return sent.target == pid && sent.signal == SIGKILL && sent.from_kernel;
    });
}

void record_death(std::vector<Death>& deaths, Death death) {
    // Two threads can each be the last one out.
    if (!deaths.empty() && deaths.back().pid == death.pid) return;
    // Of the routine ones only the latest can matter, if the script passes it on.
    std::erase_if(deaths, [&](const Death& old) { return old.is_routine() && old.signal == death.signal; });
    if (deaths.size() == most_deaths) deaths.erase(deaths.begin() + most_deaths / 3);
    deaths.push_back(std::move(death));
}

}  // namespace jw
