#include "agent/explain/request.hpp"

#include <algorithm>
#include <cmath>

#include "agent/base/text.hpp"

namespace jw {
namespace {

/// {n} is a count of CPUs and {each} that of one task, {mb} and {size} a size, {h}, {m} a time.
struct Syntax {
    std::string_view prefix;
    std::string_view cpus;
    std::string_view memory;
    std::string_view time;
};

constexpr std::array syntaxes{
    Syntax{"agentctl submit", "-c {each}", "--mem {size}", "-t {h}:{m}:00"},
    Syntax{"#SBATCH", "--cpus-per-task={each}", "--mem={size}", "--time={h}:{m}:00"},
    Syntax{"#BSUB", "-n {n} -R \"span[hosts=1]\"", "-M {mb}MB -R \"rusage[mem={mb}MB]\"", "-W {h}:{m}"},
    Syntax{"#PBS", "-l ncpus={n}", "-l mem={mb}mb", "-l walltime={h}:{m}:00"},
    Syntax{"ask for", "{n} CPUs", "{size} of memory", "{h} h {m} min"}};
static_assert(syntaxes.size() == names(Scheduler{}).size());

Bytes round_up(Bytes size) {
    const Bytes step = size > gib(4)     ? gib(1)
                       : size > gib(1)   ? mib(256)
                       : size > mib(256) ? mib(64)
                                         : mib(16);
    return {std::max<std::uint64_t>((size.count + step.count - 1) / step.count, 1) * step.count};
}

std::optional<Bytes> next_memory(const Job& job) {
    const auto& limit = job.allocation.memory;
    const auto needed =
        std::max(job.usage.memory_needed(),
                 job.evidence.memory ? std::optional(job.evidence.memory->use.held()) : std::nullopt);
    const bool cut_short =
        job.reason == Reason::memory_limit || (job.evidence.oom && job.evidence.oom->scope == OomScope::job);
    std::optional<Bytes> wanted = limit;
    if (cut_short && limit) {
        // It was stopped on the way up, so its peak is only a lower bound.
        wanted = round_up(std::max(*limit * 2, needed.value_or(Bytes{}) * 1.25));
    } else if (needed && (job.state == JobState::completed || *needed * 1.25 > limit ||
                          job.has(Finding::unused_memory))) {
        wanted = round_up(*needed * 1.25);
    }
    if (wanted && job.node_memory > Bytes{}) wanted = std::min(*wanted, mib(job.node_memory.count >> 20U));
    return wanted;
}

std::optional<Duration> next_time(const Job& job) {
    if (job.reason == Reason::time_limit) return job.request.time_limit.value_or(job.run_time) * 2;
    if (job.state != JobState::completed || job.reason != Reason::none) return job.request.time_limit;
    return job.run_time + std::max<Duration>(job.run_time / 2, 1min);
}

}  // namespace

Suggestion next_request(const Job& job) {
    int cpus = job.request.cpus;
    if (job.has(Finding::idle_cpus) && cpus > 1)
        cpus = std::clamp(static_cast<int>(std::ceil(job.usage.sustained_use() - 0.2)), 1, cpus);
    const int tasks = std::max(job.request.tasks, 1);
    cpus = std::min((cpus + tasks - 1) / tasks * tasks, job.request.cpus);
    Suggestion next{cpus > 0 ? std::optional(cpus) : std::nullopt, next_memory(job), next_time(job), tasks};
    if (next.time) next.time = std::chrono::ceil<std::chrono::minutes>(*next.time);
    return next;
}

std::vector<std::string> request_lines(Scheduler scheduler, const Suggestion& suggestion) {
    const Syntax& syntax = syntaxes.at(static_cast<std::size_t>(scheduler));
    std::vector<std::string> options;
    if (const auto cpus = suggestion.cpus) {
        const int tasks = std::max(suggestion.tasks, 1);
        if (tasks > 1 && scheduler == Scheduler::jobwarden) options.push_back(fmt::format("-n {}", tasks));
        options.push_back(replace_all(replace_all(syntax.cpus, "{n}", std::to_string(*cpus)), "{each}",
                                      std::to_string(std::max(*cpus / tasks, 1))));
    }
    if (suggestion.memory) {
        const std::uint64_t mb = suggestion.memory->count >> 20U;
        const std::string size = mb % 1024 == 0 ? fmt::format("{}G", mb / 1024) : fmt::format("{}M", mb);
        options.push_back(
            replace_all(replace_all(syntax.memory, "{size}", size), "{mb}", std::to_string(mb)));
    }
    if (suggestion.time) {
        const auto minutes = std::chrono::ceil<std::chrono::minutes>(*suggestion.time).count();
        const std::string hours = replace_all(syntax.time, "{h}", std::to_string(minutes / 60));
        options.push_back(replace_all(hours, "{m}", fmt::format("{:02}", minutes % 60)));
    }
    if (options.empty()) return options;
    if (scheduler == Scheduler::jobwarden)
        return {fmt::format("{} {} ...", syntax.prefix, join(options, " "))};
    for (std::string& option : options) option = fmt::format("{} {}", syntax.prefix, option);
    return options;
}

}  // namespace jw
