// The views of the node. Those of jobs are in views.cpp.

#include "agent/wire/json.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

using namespace views;

Json process(const Stray::Process& one) {
    return {{"pid", one.pid}, {"name", one.name}};
}

Json check(const Check& one) {
    return {{"area", value(one.area)},
            {"state", value(one.health)},
            {"text", one.text},
            {"fix", unless_empty(one.fix)}};
}

Json group(const Stray& stray) {
    return {{"user", stray.user},
            {"uid", stray.uid},
            {"age_s", value(stray.age)},
            {"cpu_use", value(stray.use)},
            {"process_count", stray.count},
            {"processes", list(stray.processes, process)},
            {"origin", unless_empty(stray.origin)},
            {"likely_job", unless_empty(stray.likely_job)},
            {"action", value(stray.reached)},
            {"only_reported_because", unless_empty(stray.spared)}};
}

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
            {"used_cpus", maybe(status.load)},
            {"mem_bytes", value(status.memory)},
            {"free_mem_bytes", value(status.free_memory)},
            {"drained", unless_empty(status.drained)},
            {"running_jobs", status.running},
            {"pending_jobs", status.pending},
            {"metrics_url", unless_empty(status.metrics_url)},
            {"strays", list(status.strays, group)},
            {"discovery_problem", unless_empty(status.discovery_problem)},
            {"unpublished_verdicts", status.unpublished},
            {"lost_events", status.lost_events},
            {"store_problem", unless_empty(status.store_problem)},
            {"limitations", list(status.limitations, [](const Limitation& one) { return one.text; })}};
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
    return text(list(checks, check));
}

std::string logins_json(const std::vector<LoginCase>& logins) {
    Json all = Json::array();
    for (const LoginCase& login : logins) {
        all.push_back({{"user", login.user},
                       {"action", value(login.reached)},
                       {"throttled", login.throttled},
                       {"throttled_until", maybe(login.throttled_until)},
                       {"since", value(login.since)},
                       {"cpu_use", value(login.use)},
                       {"cpus", maybe(login.cpu_limit)},
                       {"mem_bytes", value(login.memory)},
                       {"mem_limit_bytes", maybe(login.memory_limit)},
                       {"processes", list(login.processes, process)}});
    }
    return text(all);
}

}  // namespace jw
