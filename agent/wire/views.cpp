#include "agent/wire/views.hpp"

#include "agent/base/text.hpp"
#include "agent/explain/account.hpp"
#include "agent/explain/phrases.hpp"
#include "agent/explain/request.hpp"
#include "agent/wire/json.hpp"

namespace jw {
namespace {

using namespace views;
using views::value;

Json value(const MemoryUse& use) {
    return {{"heap_bytes", use.heap.count},   {"shared_bytes", use.shared.count},
            {"tmpfs_bytes", use.tmpfs.count}, {"kernel_bytes", use.kernel.count},
            {"huge_bytes", use.huge.count},   {"cache_bytes", use.cache.count}};
}

Json value(const MemoryHolder& holder) {
    return {{"name", holder.name},
            {"pid", holder.pid > 0 ? Json(holder.pid) : Json()},
            {"bytes", holder.size.count}};
}

Json value(const Culprit& culprit) {
    return {{"name", culprit.name},
            {"pid", culprit.pid > 0 ? Json(culprit.pid) : Json()},
            {"processes", culprit.processes},
            {"busy_threads", culprit.threads},
            {"short_lived", culprit.short_lived},
            {"runtime", culprit.runtime ? Json(culprit.runtime->name) : Json()},
            {"runtime_certain", culprit.runtime && culprit.runtime->certain}};
}

Json value(const Crowder& crowder) {
    return {{"who", crowder.who}, {"cpu_use", value(crowder.use)}};
}

Json value(const Death& death) {
    Json sender;
    if (const auto& s = death.sender)
        sender = {{"name", s->name}, {"pid", s->pid}, {"uid", s->uid}, {"in_job", s->in_job}};
    return {{"name", death.name},
            {"pid", death.pid},
            {"signal", signal_name(death.signal)},
            {"at_s", value(death.at)},
            {"sender", sender}};
}

Json value(const Step& step) {
    return {{"action", value(step.rung)},
            {"reason", value(step.reason)},
            {"at_s", value(step.at)},
            {"observed", step.observed}};
}

Json value(const Advice& advice) {
    return {{"text", advice.text}, {"lines", advice.lines}};
}

template <typename T>
Json value(const std::optional<T>& known) {
    return known ? value(*known) : Json();
}

template <typename T>
Json value(const std::vector<T>& items) {
    return list(items, [](const T& item) { return value(item); });
}

Json oom(const Job& job) {
    if (!job.evidence.oom) return {};
    return {{"scope", value(job.evidence.oom->scope)},
            {"kills", job.evidence.oom->kills},
            {"victims", value(job.evidence.oom->victims)},
            {"limit_bytes", value(job.allocation.memory)},
            {"peak_bytes", value(job.usage.kernel_peak)}};
}

Json evidence(const Job& job) {
    const Evidence& seen = job.evidence;
    const Span life = job.usage.timeline.total();
    const auto& window = seen.oversubscription ? seen.oversubscription
                         : seen.starvation     ? seen.starvation
                                               : seen.bad_binding;
    const MemoryEvidence memory = seen.memory.value_or(MemoryEvidence{});
    return {{"cpu_use", value(window ? window->use : life.use())},
            {"cpu_demand", value(window ? window->demand : life.demand())},
            {"busy_threads", value(window ? window->busy : life.busy())},
            {"since_s", window ? value(window->since) : Json()},
            {"peak_busy_threads", life.busy() ? value(job.usage.peak_busy) : Json()},
            {"peak_threads", life.use() ? Json(job.usage.peak_threads) : Json()},
            {"peak_blocked_threads", life.use() ? Json(job.usage.peak_blocked) : Json()},
            {"mem_peak_bytes", value(job.memory_peak())},
            {"cache_peak_bytes", job.usage.memory_at_peak ? value(job.usage.cache_peak) : Json()},
            {"memory", value(seen.memory ? memory.use : job.usage.memory_at_peak)},
            {"largest_processes", value(memory.processes)},
            {"tmpfs_files", value(memory.files)},
            {"oom", oom(job)},
            {"processes",
             value(job.has(Finding::thread_oversubscription) ? seen.culprits : std::vector<Culprit>{})},
            {"crowded_by", value(seen.crowders)},
            {"io_bytes_per_s", value(seen.io_per_second)},
            {"deaths", value(seen.deaths)},
            {"sensor", job.started ? value(job.sensor) : Json()}};
}

Json verdict(const Job& job) {
    const Exit exit = job.exit.value_or(Exit{});
    const std::vector<Advice> advices = advise(job);
    Json one_liners = Json::array();
    for (const Advice& advice : advices)
        one_liners.push_back(trim(advice.text + " " + join(advice.lines, "; ")));
    return {{"job", job.id},
            {"node", job.node},
            {"name", job.request.name},
            {"user", job.owner.name},
            {"scheduler", value(job.scheduler)},
            {"state", value(job.state)},
            {"reason", value(job.reason)},
            {"scheduler_state", unless_empty(job.scheduler_state)},
            {"summary", headline(job)},
            {"exit_code", value(exit.code)},
            {"signal", exit.signal ? Json(signal_name(*exit.signal)) : Json()},
            {"submitted_at", value(job.submitted)},
            {"started_at", value(job.started)},
            {"ended_at", value(job.ended)},
            {"run_time_s", value(job.run_time)},
            {"allocation",
             {{"cpus", unless_zero(job.cpus())},
              {"cpuset", unless_empty(job.allocation.cpuset.str())},
              {"mem_bytes", value(job.request.memory)},
              {"time_limit_s", value(job.request.time_limit)},
              {"devices", job.allocation.devices}}},
            {"restarts", job.queued.restarts},
            {"evidence", evidence(job)},
            {"findings", value(job.findings)},
            {"actions", value(rungs_of(job.steps, false))},
            {"observed_actions", value(rungs_of(job.steps, true))},
            {"steps", value(job.steps)},
            {"advice", one_liners},
            {"fixes", value(advices)}};
}

Json verdict(const Story& story) {
    Json whole = verdict(story.lead);
    whole["source"] = story.source;
    whole["other_nodes"] = Json::array();
    for (const Job& job : story.others) {
        whole["other_nodes"].push_back({{"node", job.node},
                                        {"state", value(job.state)},
                                        {"reason", value(job.reason)},
                                        {"findings", value(job.findings)}});
    }
    return whole;
}

Json timeline(const Job& job) {
    Json spans = Json::array();
    Duration until{};
    for (const Span& span : job.usage.timeline.spans) {
        until += span.length;
        spans.push_back({{"until_s", value(until)},
                         {"cpu_use", value(span.use())},
                         {"cpu_demand", value(span.demand())},
                         {"busy_threads", value(span.busy())},
                         {"mem_bytes", value(span.memory_peak)}});
    }
    return spans;
}

}  // namespace

Json views::summary(const JobSummary& job) {
    return {{"job", unless_empty(job.id)},
            {"state", value(job.state)},
            {"user", job.user},
            {"scheduler", value(job.scheduler)},
            {"partition", job.partition},
            {"name", maybe(job.name)},
            {"cpus", unless_zero(job.cpus)},
            {"cpuset", unless_empty(job.cpuset.str())},
            {"array_tasks", unless_empty(job.array_tasks)},
            {"qos", unless_empty(job.qos)},
            {"account", unless_empty(job.account)},
            {"pending_reason", job.standing ? value(job.standing->reason) : Json()},
            {"submitted_at", value(job.submitted)},
            {"started_at", maybe(job.started)},
            {"ended_at", maybe(job.ended)},
            {"time_limit_s", maybe(job.time_limit)},
            {"exit_code", maybe(job.exit_code)},
            {"run_time_s", value(job.run_time)},
            {"cpu_use", maybe(job.use)},
            {"cpu_demand", maybe(job.demand)},
            {"busy_threads", maybe(job.busy)},
            {"blocked_threads", maybe(job.blocked)},
            {"mem_bytes", maybe(job.memory)},
            {"mem_limit_bytes", maybe(job.memory_limit)},
            {"throttled", job.throttled},
            {"reason", maybe(job.reason)},
            {"findings", list(job.findings, [](Finding finding) { return value(finding); })}};
}

std::string jobs_json(const std::vector<JobSummary>& jobs) {
    return text(list(jobs, summary));
}

std::string job_json(const JobSummary& job) {
    return text(summary(job));
}

std::string verdict_json(const Story& story) {
    return text(verdict(story));
}

std::string report_json(const Story& story) {
    const Job& job = story.lead;
    const Efficiency efficiency = efficiency_of(job);
    const Suggestion next = next_request(job);
    Json report = verdict(story);
    report["cpu_seconds"] = value(job.usage.cpu_time);
    report["efficiency"] = {{"cpu", value(efficiency.cpu)},
                            {"memory", value(efficiency.memory)},
                            {"time", value(efficiency.time)}};
    report["io"] = {{"read_bytes", job.usage.read.count}, {"written_bytes", job.usage.written.count}};
    report["next_request"] = {{"cpus", value(next.cpus)},
                              {"mem_bytes", value(next.memory)},
                              {"time_limit_s", value(next.time)},
                              {"lines", request_lines(job.scheduler, next)}};
    report["timeline"] = timeline(job);
    return text(report);
}

std::string notice_json(const Job& job, const Notice& notice) {
    return text({{"event", notice.event},
                 {"reason", value(notice.reason)},
                 {"summary", notice.summary},
                 {"text", notice.text},
                 {"verdict", verdict(job)}});
}

std::string replay_json(const std::vector<Replayed>& results) {
    Json affected = Json::array();
    Duration recorded{};
    for (const Replayed& result : results) {
        recorded += result.recorded;
        if (result.steps.empty()) continue;
        affected.push_back({{"job", result.job.id},
                            {"user", result.job.owner.name},
                            {"name", result.job.name},
                            {"actions", value(rungs_of(result.steps, false))},
                            {"observed_actions", value(rungs_of(result.steps, true))},
                            {"steps", value(result.steps)}});
    }
    return text({{"jobs_replayed", results.size()}, {"recorded_s", value(recorded)}, {"jobs", affected}});
}

}  // namespace jw
