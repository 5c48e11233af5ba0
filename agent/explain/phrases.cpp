#include "agent/explain/phrases.hpp"
#include <cmath>
#include <csignal>
#include <cstring>
#include "agent/base/text.hpp"

namespace jw {
namespace {

/// Slurm gives a step the job's own limit by default, and then it is all one.
bool is_below_its_limit(const Job& job, const OomRecord& oom) {
    return oom.at_inner_limit && job.allocation.memory && job.usage.kernel_peak &&
           *job.usage.kernel_peak < *job.allocation.memory * 0.9;
}

}  // namespace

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

std::string signal_name(int signal) {
    const char* name = ::sigabbrev_np(signal);
    return name == nullptr ? fmt::format("signal {}", signal) : fmt::format("SIG{}", name);
}

}  // namespace jw
