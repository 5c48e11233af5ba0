#include "agent/guard/culprit_watch.hpp"

#include <algorithm>

#include "agent/explain/runtimes.hpp"
#include "agent/measure/culprits.hpp"
#include "agent/os/system.hpp"
#include "agent/proc/inspect.hpp"

namespace jw {
namespace {

constexpr Duration look_again_after = 20s;

}  // namespace

std::vector<Culprit> CulpritWatch::identify(const Job& job, const JobLoad& load, Services& services) {
    std::vector<Culprit> culprits = find_culprits(load);
    if (culprits.empty()) return culprits;
    Culprit& chief = culprits.front();
    const bool known = last_->name == chief.name;
    if (known) {
        chief.runtime = match_threads(last_->facts, services.settings.runtimes);
        chief.pool = match_pool(last_->facts, services.settings.runtimes);
    }

    const auto process = std::ranges::find(load.processes, chief.pid, &ProcessLoad::pid);
    const bool grown = chief.threads > threads_when_asked_ * 3 / 2;
    if (process == load.processes.end() || (known && !grown && now() - asked_ < look_again_after))
        return culprits;
    asked_ = now();
    threads_when_asked_ = chief.threads;
    services.readers->run<ProcessFacts>(
        "inspect " + job.id, look_again_after,
        [pid = process->pid, threads = process->busy_threads] { return inspect_process(pid, threads); },
        [last = last_, name = chief.name](std::optional<ProcessFacts> facts) {
            if (facts && !facts->libraries.empty()) *last = {name, std::move(*facts)};
        });
    return culprits;
}

}  // namespace jw
