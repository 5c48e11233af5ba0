#include "agent/explain/details.hpp"
#include <cmath>
#include "agent/base/text.hpp"
#include "agent/explain/phrases.hpp"
#include "agent/policy/ending.hpp"

namespace jw {
namespace {

using Details = std::vector<Detail>;

constexpr std::size_t most_deaths_shown = 3;

std::string describe(const Culprit& culprit) {
    const int each =
        static_cast<int>(std::lround(static_cast<double>(culprit.threads) / std::max(culprit.processes, 1)));
    std::string text;
    if (culprit.short_lived) {
        text = fmt::format("{}: {} short-lived {} at a time", culprit.name, culprit.threads,
                           each > 1 ? "threads" : "processes");
    } else if (culprit.processes == 1) {
        text = fmt::format("{}: {}", process(culprit.name, culprit.pid),
                           count_of(culprit.threads, "busy thread"));
    } else if (each > 1) {
        text = fmt::format("{0}: {1} workers with {2} busy threads each ({1} x {2})", culprit.name,
                           culprit.processes, each);
    } else {
        text = fmt::format("{}: {} busy processes of one thread each", culprit.name, culprit.processes);
    }
    if (each > 1 && culprit.runtime && culprit.runtime->certain)
        text += ", started by " + culprit.runtime->name;
    return text;
}

void add_cpu_details(const Job& job, Details& all) {
    const Evidence& evidence = job.evidence;
    if (job.has(Finding::thread_oversubscription)) {
        if (job.reason != Reason::thread_oversubscription)
            all.push_back({"Too busy", "it " + thread_offence(job, "kept", "used")});
        for (const Culprit& culprit : evidence.culprits) all.push_back({"Busy", describe(culprit)});
    }
    if (const auto& seen = evidence.starvation) {
        std::vector<std::string> who;
        who.reserve(evidence.crowders.size());
        for (const Crowder& crowder : evidence.crowders) who.push_back(crowder.who);
        all.push_back({"Starved", fmt::format("for {} it got {} of its {}, because {} ran on them",
                                              format_duration(seen->lasted), format_amount(seen->use),
                                              cpus_of(job), who.empty() ? "others" : join(who, " and "))});
    }
    if (const auto& seen = evidence.bad_binding) {
        all.push_back(
            {"Binding", fmt::format("{} busy threads queued on {} of its {}, while the rest idled",
                                    std::lround(seen->busy.value_or(0)), seen->busy_cpus, cpus_of(job))});
    }
    const int blocked = job.latest && job.latest->cpu ? job.latest->cpu->blocked : job.usage.peak_blocked;
    if (blocked >= 4) {
        all.push_back(
            {"Blocked",
             fmt::format("{} threads in uninterruptible sleep, as for a disk; they are not busy", blocked)});
    }
}

std::string list_holders(const std::vector<MemoryHolder>& holders) {
    std::vector<std::string> parts;
    parts.reserve(holders.size());
    for (const MemoryHolder& holder : holders) {
        parts.push_back((holder.pid > 0 ? process(holder.name, holder.pid) : holder.name) + " " +
                        format_size(holder.size));
    }
    return join(parts, ", ");
}

std::string composition(const MemoryUse& use) {
    const std::array kinds{std::pair{use.heap, "heap"}, std::pair{use.shared, "shared"},
                           std::pair{use.tmpfs, "files in tmpfs"}, std::pair{use.huge, "huge pages"},
                           std::pair{use.kernel, "kernel"}};
    std::vector<std::string> parts;
    for (const auto& [size, name] : kinds) {
        if (size > Bytes{} && size * 50 >= use.held()) parts.push_back(format_size(size) + " " + name);
    }
    if (use.cache >= mib(1)) parts.push_back(format_size(use.cache) + " file cache (not counted)");
    return join(parts, ", ");
}

void add_memory_details(const Job& job, Details& all) {
    if (const auto& oom = job.evidence.oom) {
        if (job.reason != reason_of(oom->scope)) all.push_back({"Also", oom_cause(job, *oom)});
        if (oom->scope == OomScope::node && !oom->bound_to_numa && job.kept_to_its_memory()) {
            all.push_back(
                {"Fault", fmt::format("not this job's fault: it was within its limit of {}", limit_of(job))});
        }
    }
    if (const auto& memory = job.evidence.memory) {
        all.push_back({"Made of", composition(memory->use)});
        all.push_back({"Largest", list_holders(memory->processes)});
        all.push_back({"Files", list_holders(memory->files)});
    } else if (job.usage.cache_peak >= mib(16)) {
        all.push_back({"Cache", fmt::format("up to {} of files, which does not count",
                                            format_size(job.usage.cache_peak))});
    }
}

void add_ending_details(const Job& job, Details& all) {
    const Death* fatal = job.reason == Reason::signal ? fatal_death(job) : nullptr;
    std::size_t shown = 0;
    for (const Death& death : job.evidence.deaths) {
        if (&death == fatal || death.is_routine() || is_oom_victim(job, death) ||
            shown++ >= most_deaths_shown)
            continue;
        all.push_back({"Died", fmt::format("at {}, {} {}", format_duration(death.at),
                                           process(death.name, death.pid), fate(job, death.signal, &death))});
    }
    if (!job.exit) return;
    if (job.evidence.oom && job.exit->code && job.state != JobState::killed) {
        all.push_back(
            {"Script", fmt::format("went on without it and exited with status {}; check its results",
                                   *job.exit->code)});
    }
    if (job.exit->leftovers > 0) {
        all.push_back({"Left over", count_of(job.exit->leftovers, "process", "processes") +
                                        " outlived the script and had to be ended"});
    }
}

void add_steps(const Job& job, Details& all) {
    constexpr std::array done{"", "warned", "throttled", "killed"};
    for (const bool observed : {false, true}) {
        std::vector<std::string> parts;
        for (const Step& step : job.steps) {
            if (step.observed != observed) continue;
            const bool by_kernel =
                step.rung == Rung::kill && step.reason == Reason::memory_limit && job.evidence.oom;
            const char* what =
                by_kernel ? "the kernel's first kill" : done.at(static_cast<std::size_t>(step.rung));
            parts.push_back(fmt::format("{} at {}", what, format_duration(step.at)));
        }
        if (parts.size() > 7) *(parts.erase(parts.begin() + 3, parts.end() - 4)) = "...";
        if (parts.empty()) continue;
        all.push_back({observed ? "Observed" : "Actions",
                       (observed ? "nothing was done, but it would have been " : "") + join(parts, ", ")});
    }
}

}  // namespace

std::vector<Detail> details(const Job& job) {
    Details all;
    add_cpu_details(job, all);
    add_memory_details(job, all);
    if (job.has(Finding::heavy_io) && job.reason != Reason::io_limit)
        all.push_back({"I/O", "it " + io_offence(job, "read and wrote")});
    add_ending_details(job, all);
    add_steps(job, all);
    if (job.scheduler != Scheduler::jobwarden) {
        all.push_back({"Node", job.node + (job.scheduler_state.empty()
                                               ? ""
                                               : "; its scheduler records it as " + job.scheduler_state)});
        if (job.allocation.cpus == 0)
            all.push_back({"Unknown", "its allocation is not known, so it is measured and never punished"});
    }
    std::erase_if(all, [](const Detail& detail) { return detail.text.empty(); });
    return all;
}

}  // namespace jw
