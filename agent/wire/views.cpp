#include "agent/wire/views.hpp"

#include "agent/base/text.hpp"
#include "agent/explain/account.hpp"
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

Json value(const Stray::Process& process) {
    return {{"pid", process.pid}, {"name", process.name}};
}

Json value(const Stray& stray);

Json value(const Limitation& limitation) {
    return limitation.text;
}

Json value(const Check& check) {
    return {{"area", value(check.area)},
            {"state", value(check.health)},
            {"text", check.text},
            {"fix", unless_empty(check.fix)}};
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
Json value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : Json();
}

template <typename T>
Json value(const std::vector<T>& items) {
    Json list = Json::array();
    for (const T& item : items) list.push_back(value(item));
    return list;
}

Json summary(const JobSummary& job) {
    return {{"job", job.id},
            {"state", value(job.state)},
            {"user", job.user},
            {"scheduler", value(job.scheduler)},
            {"partition", job.partition},
            {"name", value(job.name)},
            {"cpus", unless_zero(job.cpus)},
            {"cpuset", unless_empty(job.cpuset.str())},
            {"array_tasks", unless_empty(job.array_tasks)},
            {"qos", unless_empty(job.qos)},
            {"account", unless_empty(job.account)},
            {"pending_reason", job.standing ? value(job.standing->reason) : Json()},
            {"submitted_at", value(job.submitted)},
            {"started_at", value(job.started)},
            {"ended_at", value(job.ended)},
            {"time_limit_s", value(job.time_limit)},
            {"exit_code", value(job.exit_code)},
            {"run_time_s", value(job.run_time)},
            {"cpu_use", value(job.use)},
            {"cpu_demand", value(job.demand)},
            {"busy_threads", value(job.busy)},
            {"blocked_threads", value(job.blocked)},
            {"mem_bytes", value(job.memory)},
            {"mem_limit_bytes", value(job.memory_limit)},
            {"throttled", job.throttled},
            {"reason", value(job.reason)},
            {"findings", value(job.findings)}};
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
             {{"cpus", unless_zero(job.started && !job.array ? job.allocation.cpus : job.request.cpus)},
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

Json value(const Stray& stray) {
    return {{"user", stray.user},
            {"uid", stray.uid},
            {"age_s", value(stray.age)},
            {"cpu_use", value(stray.use)},
            {"process_count", stray.count},
            {"processes", value(stray.processes)},
            {"origin", unless_empty(stray.origin)},
            {"likely_job", unless_empty(stray.likely_job)},
            {"action", value(stray.reached)},
            {"only_reported_because", unless_empty(stray.spared)}};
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

std::string jobs_json(const std::vector<JobSummary>& jobs) {
    Json list = Json::array();
    for (const JobSummary& job : jobs) list.push_back(summary(job));
    return text(list);
}

std::string job_json(const JobSummary& job) {
    return text(summary(job));
}

namespace {

Json node(const NodeStatus& status) {
    return {{"node", status.node},
            {"version", status.version},
            {"sensor", value(status.sensor)},
            {"node_state", value(status.state)},
            {"cgroups", status.cgroups},
            {"scheduling", status.scheduling},
            {"binding", status.binding},
            {"cpus", status.cpus},
            {"free_cpus", status.free_cpus},
            {"used_cpus", value(status.load)},
            {"mem_bytes", value(status.memory)},
            {"free_mem_bytes", value(status.free_memory)},
            {"drained", unless_empty(status.drained)},
            {"running_jobs", status.running},
            {"pending_jobs", status.pending},
            {"metrics_url", unless_empty(status.metrics_url)},
            {"strays", value(status.strays)},
            {"discovery_problem", unless_empty(status.discovery_problem)},
            {"unpublished_verdicts", status.unpublished},
            {"lost_events", status.lost_events},
            {"store_problem", unless_empty(status.store_problem)},
            {"limitations", value(status.limitations)}};
}

Json machine(const Topology& topology, const std::vector<JobSummary>& running) {
    Json cores = Json::array();
    for (const Topology::Core& core : topology.cores) {
        const JobSummary* holder = holder_of(core.cpus, running);
        cores.push_back({{"cpuset", core.cpus.str()},
                         {"socket", core.socket},
                         {"numa_node", core.numa},
                         {"l3", core.l3 < 0 ? Json() : Json(core.l3)},
                         {"job", holder == nullptr ? Json() : Json(holder->id)}});
    }
    Json nodes = Json::array();
    for (const auto& node : topology.numa_nodes)
        nodes.push_back({{"id", node.id}, {"mem_bytes", node.memory.count}});
    Json caches = Json::array();
    for (const auto& c : topology.caches)
        caches.push_back({{"name", c.name}, {"bytes", c.size.count}, {"count", c.count}});
    return {{"cpu_model", topology.cpu_model},
            {"cpus", topology.cpus.size()},
            {"mem_bytes", topology.memory.count},
            {"numa_nodes", nodes},
            {"caches", caches},
            {"cores", cores}};
}

}  // namespace

std::string status_json(const NodeStatus& status) {
    return text(node(status));
}

std::string topology_json(const Topology& topology, const std::vector<JobSummary>& running) {
    return text(machine(topology, running));
}

std::string top_json(const NodeStatus& status, const Topology& topology,
                     const std::vector<JobSummary>& running) {
    Json jobs = Json::array();
    for (const JobSummary& job : running) jobs.push_back(summary(job));
    return text({{"status", node(status)}, {"topology", machine(topology, running)}, {"jobs", jobs}});
}

std::string doctor_json(const std::vector<Check>& checks) {
    return text(value(checks));
}

std::string verdict_json(const Story& story) {
    return text(verdict(story));
}

std::string logins_json(const std::vector<LoginCase>& logins) {
    Json list = Json::array();
    for (const LoginCase& login : logins) {
        list.push_back({{"user", login.user},
                        {"action", value(login.reached)},
                        {"throttled", login.throttled},
                        {"throttled_until", value(login.throttled_until)},
                        {"since", value(login.since)},
                        {"cpu_use", value(login.use)},
                        {"cpus", value(login.cpu_limit)},
                        {"mem_bytes", value(login.memory)},
                        {"mem_limit_bytes", value(login.memory_limit)},
                        {"processes", value(login.processes)}});
    }
    return text(list);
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
