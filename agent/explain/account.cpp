#include "agent/explain/account.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include "agent/base/text.hpp"
#include "agent/policy/ending.hpp"

namespace jw {
namespace {

using Details = std::vector<Detail>;

constexpr std::size_t most_deaths_shown = 3;

std::string cpus_of(const Job& job) {
    return count_of(job.allocation.cpus, "CPU");
}

std::string limit_of(const Job& job) {
    return format_size(job.allocation.memory.value_or(Bytes{}));
}

std::string process(const std::string& name, Pid pid) {
    return fmt::format("{} (pid {})", name, pid);
}

std::string thread_offence(const Job& job, std::string_view keep, std::string_view use) {
    const CpuEvidence seen = job.evidence.oversubscription.value_or(CpuEvidence{});
    if (seen.busy < seen.use * 0.9)
        return fmt::format("{} {} CPUs, but was given {}", use, format_amount(seen.use), job.allocation.cpus);
    return fmt::format("{} {} busy on {}", keep, count_of(std::lround(seen.busy.value_or(0)), "thread"),
                       cpus_of(job));
}

std::string io_offence(const Job& job, std::string_view verb) {
    return fmt::format("{} {} a second, more than this node allows", verb,
                       format_size(job.evidence.io_per_second.value_or(Bytes{})));
}

/// "crashed with SIGSEGV", "got SIGKILL from bash (pid 7, user ann)"
std::string fate(const Job& job, int signal, const Death* death) {
    const std::string name = signal_name(signal);
    const Sender* sender = death != nullptr && death->sender ? &*death->sender : nullptr;
    if (sender != nullptr && sender->pid != death->pid) {
        const std::string user =
            sender->user.empty() ? fmt::format("uid {}", sender->uid) : "user " + sender->user;
        return fmt::format("got {} from {} (pid {}, {}), {} the job", name, sender->name, sender->pid, user,
                           sender->in_job ? "part of" : "outside");
    }
    const bool own_doing = sender != nullptr || (death != nullptr && death->from_kernel);
    if (const auto& passed = job.evidence.passed_on;
        !own_doing && passed && passed->signal == signal &&
        std::chrono::abs((death != nullptr ? death->at : job.run_time) - passed->at) < 10s)
        return fmt::format("got {}, as {} asked, and did not catch it", name,
                           passed->by.empty() ? "the job's --signal" : passed->by);
    if (is_crash(signal))
        return fmt::format("{} {} ({})", own_doing ? "crashed with" : "ended on", name,
                           ::sigdescr_np(signal));
    if (sender != nullptr) return fmt::format("sent itself {}", name);
    if (signal == SIGPIPE) return "wrote to a closed pipe (SIGPIPE)";
    return fmt::format("got {}{}", name, own_doing ? " from the kernel" : ", and who sent it was not seen");
}

/// Slurm gives a step the job's own limit by default, and then it is all one.
bool is_below_its_limit(const Job& job, const OomRecord& oom) {
    return oom.at_inner_limit && job.allocation.memory && job.usage.kernel_peak &&
           *job.usage.kernel_peak < *job.allocation.memory * 0.9;
}

std::string oom_cause(const Job& job, const OomRecord& oom) {
    const std::string victim = oom.victims.empty() ? "one of its processes"
                                                   : process(oom.victims.back().name, oom.victims.back().pid);
    const std::string killed =
        oom.kills > 1 ? fmt::format("{} processes, the last {}", oom.kills, victim) : victim;
    if (oom.scope == OomScope::job) {
        return fmt::format(
            "{} reached its memory limit{}, and the kernel killed {}",
            is_below_its_limit(job, oom) ? "one of its steps" : "it",
            !job.allocation.memory || is_below_its_limit(job, oom) ? "" : " of " + limit_of(job), killed);
    }
    if (oom.bound_to_numa)
        return fmt::format("the NUMA nodes that it was bound to ran out of memory, and the kernel killed {}",
                           killed);
    return fmt::format("the node ran out of memory, and the kernel killed {}", killed);
}

std::string unknown_cause(const Exit& exit) {
    const auto signal = reported_signal(exit);
    if (!signal) return exit.failure.empty() ? "how it ended is not known" : exit.failure;
    return fmt::format(
        "its script exited with status {}. A shell does so when {} ends a command, but whether that happened "
        "was not seen",
        exit.code.value_or(0), signal_name(*signal));
}

std::string cause(const Job& job) {
    const Exit exit = job.exit.value_or(Exit{});
    const Death* death = fatal_death(job);
    switch (job.reason) {
    case Reason::thread_oversubscription: return "it " + thread_offence(job, "kept", "used");
    case Reason::io_limit: return "it " + io_offence(job, "read and wrote");
    case Reason::time_limit:
        return "it reached its time limit of " +
               format_duration(job.request.time_limit.value_or(job.run_time));
    case Reason::cancelled:
        if (job.stop && job.stop->for_dependency)
            return "the jobs that it depends on did not end as it required";
        return job.stop && !job.stop->by.empty() ? job.stop->by + " cancelled it" : "";
    case Reason::unknown: return unknown_cause(exit);
    case Reason::signal:
        return (death != nullptr ? process(death->name, death->pid) : "its script") + " " +
               fate(job, reported_signal(exit).value_or(0), death);
    case Reason::memory_limit:
    case Reason::node_out_of_memory:
        if (job.evidence.oom && !(job.stop && job.stop->reason == job.reason))
            return oom_cause(job, *job.evidence.oom);
        return fmt::format("it used {} of memory, past its limit of {}",
                           format_size(job.memory_peak().value_or(Bytes{})), limit_of(job));
    case Reason::stray:
    case Reason::login_limit:
    case Reason::none: break;
    }
    if (!exit.failure.empty()) return exit.failure;
    return exit.code > 0
               ? fmt::format("its script exited with status {}. It was not killed", exit.code.value_or(0))
               : "";
}

std::string outcome(const Job& job) {
    const std::string time = format_duration(job.run_time);
    switch (job.state) {
    case JobState::pending: return "has not started yet";
    case JobState::running:

        if (!job.stop) return "has been running for " + time;
        return (job.stop->reason == Reason::cancelled ? "is being cancelled after "
                                                      : "is being killed after ") +
               time;
    case JobState::completed: return "completed in " + time;
    case JobState::killed: return "was killed after " + time;
    case JobState::cancelled:
        return job.run_time > 0s ? "was cancelled after " + time : "was cancelled before it started";
    case JobState::failed: break;
    }
    const bool never_ran = job.reason == Reason::none && job.exit && !job.exit->failure.empty();
    return never_ran ? "could not start" : "failed after " + time;
}

std::string array_headline(const Job& job, const ArrayState& tasks) {
    std::vector<std::string> counts;
    for (const auto& [count, fate] : {std::pair{tasks.completed, "completed"},
                                      {tasks.failed, "failed or killed"},
                                      {tasks.cancelled, "cancelled"},
                                      {tasks.size - tasks.ended(), "yet to end"}}) {
        if (count > 0) counts.push_back(fmt::format("{} {}", count, fate));
    }
    const std::string why = job.stop && job.stop->for_dependency ? " Its dependency could never be met." : "";
    const std::string more =
        tasks.first_failed.empty() ? "" : fmt::format(" See agentctl why-killed {}.", tasks.first_failed);
    return fmt::format("Job {} is an array of {}: {}.{}{}", label(job), count_of(tasks.size, "task"),
                       join(counts, ", "), why, more);
}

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
        if (oom->scope == OomScope::node && !oom->bound_to_numa && job.allocation.memory &&
            !job.has(Finding::memory_overuse)) {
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

std::string signal_name(int signal) {
    const char* name = ::sigabbrev_np(signal);
    return name == nullptr ? fmt::format("signal {}", signal) : fmt::format("SIG{}", name);
}

std::string label(const Job& job) {
    return job.request.name.empty() ? job.id : fmt::format("{} ({})", job.id, job.request.name);
}

std::string headline(const Job& job) {
    if (job.array) return array_headline(job, *job.array);
    const std::string why = cause(job);
    const bool despite = job.state == JobState::completed || (job.state == JobState::running && !job.stop);
    const std::string_view link = why.empty() ? "" : despite ? ", but " : ": ";
    return fmt::format("Job {} {}{}{}.", label(job), outcome(job), link, why);
}

std::string offence(const Job& job, Reason reason) {
    if (reason == Reason::thread_oversubscription) return thread_offence(job, "keeps", "uses");
    if (reason == Reason::io_limit) return io_offence(job, "reads and writes");
    const Bytes used = job.evidence.memory.value_or(MemoryEvidence{}).use.held();
    return fmt::format("uses {} of memory, {} its limit of {}", format_size(used),
                       used > job.allocation.memory ? "past" : "close to", limit_of(job));
}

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
