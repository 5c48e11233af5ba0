#include "agent/explain/account.hpp"

#include "agent/base/text.hpp"
#include "agent/explain/phrases.hpp"
#include "agent/policy/ending.hpp"

namespace jw {
namespace {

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
        if (job.scheduler != Scheduler::jobwarden && !contains(rungs_of(job.steps, false), Rung::kill))
            return "its scheduler found it past its memory limit";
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

}  // namespace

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
    const Bytes used = job.latest.value_or(Sample{}).memory.value_or(
        job.evidence.memory.value_or(MemoryEvidence{}).use.held());
    return fmt::format("uses {} of memory, {} its limit of {}", format_size(used),
                       used > job.allocation.memory ? "past" : "close to", limit_of(job));
}

}  // namespace jw
