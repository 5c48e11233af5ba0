#include "agent/explain/advice.hpp"

#include <algorithm>
#include <cmath>

#include "agent/base/text.hpp"
#include "agent/explain/request.hpp"

namespace jw {
namespace {

using Advices = std::vector<Advice>;

/// `text`, then the runtime's note, then its lines, all for `n` threads or workers.
Advice sized(std::string text, const RuntimeMatch& runtime, int n) {
    const auto fill = [n](const std::string& pattern) {
        return replace_all(pattern, "{n}", std::to_string(n));
    };
    if (!runtime.note.empty()) text += " " + fill(runtime.note);
    Advice advice{std::move(text)};
    for (const std::string& line : runtime.fix) advice.lines.push_back(fill(line));
    return advice;
}

Advice size_the_pool(const Culprit& culprit, int cpus) {
    if (culprit.pool) {
        return sized(fmt::format("Make the pool of {} workers {} in size, one for each CPU.",
                                 culprit.pool->name, cpus),
                     *culprit.pool, cpus);
    }
    return {fmt::format(
        "Run at most {0} at a time, one for each CPU: set the size of the pool that starts them, as in "
        "make -j {1}, xargs -P {1} or parallel -j {1}.",
        count_of(cpus, "process", "processes"), cpus)};
}

Advice size_the_threads(const Culprit& culprit, int each) {
    const std::string share = count_of(each, "thread") + (culprit.processes > 1 ? " a worker" : "");
    const std::string own_option =
        fmt::format("Look for an option of {} such as --threads, and give it {}.", culprit.name, share);
    if (!culprit.runtime) return {own_option};
    const RuntimeMatch& runtime = *culprit.runtime;
    if (runtime.current && *runtime.current <= each) {
        return {fmt::format("{} is already {}, so the program chooses its own number of threads. {}",
                            runtime.variable, *runtime.current, own_option)};
    }
    if (!runtime.certain) {
        return sized(
            fmt::format("{} It has {} loaded, which may or may not be the cause.", own_option, runtime.name),
            runtime, each);
    }
    std::string text =
        fmt::format("Limit {} to {}, in the script before the program starts.", runtime.name, share);
    if (runtime.current) text += fmt::format(" {} is {} now.", runtime.variable, *runtime.current);
    return sized(std::move(text), runtime, each);
}

void advise_threads(const Job& job, Advices& advices) {
    const int cpus = job.request.cpus;
    if (job.evidence.culprits.empty()) {
        advices.push_back({fmt::format("Keep at most {} busy at a time.",
                                       count_of(cpus, "thread or process", "threads or processes"))});
    } else {
        const Culprit& culprit = job.evidence.culprits.front();
        const bool threaded = culprit.threads * 2 >= culprit.processes * 3;
        if (threaded)
            advices.push_back(size_the_threads(culprit, std::max(cpus / std::max(culprit.processes, 1), 1)));
        if (!threaded || culprit.processes > cpus) advices.push_back(size_the_pool(culprit, cpus));
    }
    const CpuEvidence seen = job.evidence.oversubscription.value_or(CpuEvidence{});
    const int wanted = static_cast<int>(std::lround(std::max(seen.busy.value_or(0), seen.use)));
    if (wanted >= cpus + std::max(job.request.tasks, 1) && wanted <= job.node_cpus) {
        advices.push_back({"Or ask for the CPUs that it uses:",
                           request_lines(job.scheduler, {.cpus = wanted, .tasks = job.request.tasks})});
    }
}

void advise_memory(const Job& job, Advices& advices) {
    const MemoryUse use = job.evidence.memory.value_or(MemoryEvidence{}).use;
    if (use.tmpfs * 2 > use.held()) {
        advices.push_back(
            {"Files in /dev/shm and other tmpfs count as the job's memory. Write them to a disk, or remove "
             "them sooner."});
    }
    const auto memory = next_request(job).memory;
    if (memory && memory <= job.allocation.memory) {
        advices.push_back(
            {"The job already asks for all that this node has. It has to use less, or run on a larger "
             "node."});
        return;
    }
    const bool stopped = job.evidence.oom || job.reason == Reason::memory_limit;
    const std::string text =
        stopped ? "Ask for more memory. It was stopped at its peak, so its true need may be higher still"
                : "Ask for more memory";
    advices.push_back({text + (memory ? ":" : "."), request_lines(job.scheduler, {.memory = memory}), true});
}

void advise_node_oom(const Job& job, Advices& advices) {
    if (job.evidence.oom && job.evidence.oom->bound_to_numa) {
        advices.push_back(
            {"Let it use the memory of other NUMA nodes: drop --mem-bind=local or numactl --membind. If it "
             "has neither, tell the admins."});
        return;
    }
    if (job.allocation.memory && !job.kept_to_its_memory()) {
        if (!job.has(Finding::memory_overuse)) advise_memory(job, advices);
        return;
    }
    if (job.allocation.memory) {
        advices.push_back({"Run it again as it is, and tell the admins that the node ran out of memory."});
        return;
    }
    advices.push_back(
        {"Say how much memory the job needs, so that it is set aside. Its true need may be higher than this:",
         request_lines(job.scheduler, {.memory = next_request(job).memory.value_or(gib(1))})});
}

void advise_waiting(const Job& job, Advices& advices) {
    if (job.has(Finding::starved)) {
        advices.push_back(
            {"The job did nothing to be kept waiting. If it happens again, show this to the admins."});
    }
    if (job.has(Finding::bad_binding)) {
        advices.push_back(
            {"Let its threads use all of its CPUs. Look for taskset, numactl, mpirun --bind-to, "
             "OMP_PROC_BIND, OMP_PLACES, KMP_AFFINITY or GOMP_CPU_AFFINITY in the script."});
    }
}

void advise_waste(const Job& job, Advices& advices) {
    const Suggestion next = next_request(job);
    if (job.has(Finding::idle_cpus) && next.cpus < job.request.cpus) {
        advices.push_back({"Ask for fewer CPUs, and the job may start sooner:",
                           request_lines(job.scheduler, {.cpus = next.cpus, .tasks = next.tasks}), true});
    } else if (job.has(Finding::idle_cpus) && job.usage.sustained_use() < job.request.tasks - 1) {
        advices.push_back(
            {"Some of its tasks had nothing to do. Start them with srun or mpirun, or ask for fewer."});
    } else if (job.has(Finding::idle_cpus)) {
        advices.push_back(
            {"It used all its CPUs for only a short part of its time. Run that part as a job of its own."});
    }
    if (job.has(Finding::unused_memory)) {
        advices.push_back({"Ask for less memory, and the job may start sooner:",
                           request_lines(job.scheduler, {.memory = next.memory}), true});
    }
}

}  // namespace

std::vector<Advice> advise(const Job& job, Reason reason) {
    Advices advices;
    if (reason == Reason::thread_oversubscription) advise_threads(job, advices);
    if (reason == Reason::memory_limit) advise_memory(job, advices);
    if (reason == Reason::node_out_of_memory) advise_node_oom(job, advices);
    if (reason == Reason::time_limit) {
        advices.push_back(
            {"Ask for more time:", request_lines(job.scheduler, {.time = next_request(job).time}), true});
    }
    if (reason == Reason::io_limit) {
        advices.push_back(
            {"Read and write less: keep what is read again in memory, and write results less often."});
    }
    return advices;
}

std::vector<Advice> advise(const Job& job) {
    std::vector<Reason> reasons{job.reason};
    const auto add = [&](bool applies, Reason reason) {
        if (applies && !contains(reasons, reason)) reasons.push_back(reason);
    };
    add(job.has(Finding::thread_oversubscription), Reason::thread_oversubscription);
    add(job.has(Finding::memory_overuse), Reason::memory_limit);
    add(job.has(Finding::heavy_io), Reason::io_limit);
    for (const Step& step : job.steps) add(true, step.reason);

    Advices advices;
    for (const Reason reason : reasons) std::ranges::move(advise(job, reason), std::back_inserter(advices));
    advise_waiting(job, advices);
    advise_waste(job, advices);
    return advices;
}

}  // namespace jw
