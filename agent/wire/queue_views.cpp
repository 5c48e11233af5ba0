#include "agent/wire/queue_views.hpp"

#include "agent/wire/json.hpp"

namespace jw {
namespace {

using namespace views;

Json amount(const Amount& of) {
    return {{"name", of.name}, {"type", unless_empty(of.type)}, {"count", of.count}};
}

Json whole_seconds(std::optional<Duration> time) {
    return time ? Json(std::chrono::ceil<std::chrono::seconds>(*time).count()) : Json();
}

}  // namespace

std::string pending_json(const JobSummary& job) {
    const Standing standing = job.standing.value_or(Standing{});
    const Priority& priority = standing.priority;
    return text({{"job", job.id},
                 {"state", value(job.state)},
                 {"reason", value(standing.reason)},
                 {"detail", unless_empty(standing.detail)},
                 {"waits_for", standing.waits_for},
                 {"jobs_ahead", standing.ahead},
                 {"reserved", standing.reserved},
                 {"expected_start_at", maybe(standing.expected_start)},
                 {"priority", !job.standing ? Json()
                                            : Json{{"total", value(priority.total())},
                                                   {"fair_share", value(priority.fair_share)},
                                                   {"age", value(priority.age)},
                                                   {"size", value(priority.size)},
                                                   {"qos", value(priority.qos)},
                                                   {"nice", value(priority.nice)}}}});
}

std::string partitions_json(const NodeStatus& node) {
    const auto partition = [](const PartitionStatus& p) -> Json {
        return {{"name", p.name},
                {"default", p.is_default},
                {"max_time_s", maybe(p.max_time)},
                {"workgroup", unless_empty(p.workgroup)},
                {"guaranteed_cpus", unless_zero(p.guaranteed_cpus)},
                {"running_jobs", p.running},
                {"running_cpus", p.running_cpus},
                {"pending_jobs", p.pending},
                {"pending_cpus", p.pending_cpus},
                {"reserved_cpus", p.reserved_cpus},
                {"longest_wait_s", value(p.longest_wait)}};
    };
    const auto resource = [](const ResourceStatus& r) -> Json {
        return {{"name", r.name}, {"kind", r.kind}, {"total", r.total}, {"used", r.used}};
    };
    return text({{"drained", unless_empty(node.drained)},
                 {"partitions", list(node.partitions, partition)},
                 {"resources", list(node.resources, resource)}});
}

std::string shares_json(const std::vector<ShareStatus>& shares, const PriorityWeights& weights) {
    const auto share = [](const ShareStatus& s) -> Json {
        return {{"account", unless_empty(s.account)},
                {"user", unless_empty(s.user)},
                {"depth", s.depth},
                {"shares", s.shares},
                {"share", value(s.share)},
                {"cpu_seconds", value(s.cpu_seconds)},
                {"effective_usage", value(s.effective_usage)},
                {"factor", value(s.factor)}};
    };
    return text({{"weights",
                  {{"fair_share", weights.fair_share},
                   {"age", weights.age},
                   {"size", weights.size},
                   {"qos", weights.qos}}},
                 {"half_life_s", value(weights.half_life)},
                 {"shares", list(shares, share)}});
}

std::string placements_json(const std::vector<std::optional<Holding>>& placements) {
    return text(list(placements, [](const std::optional<Holding>& held) {
        Json placed{{"cpuset", held ? Json(held->cpuset.str()) : Json()}};
        if (held && !held->devices.empty()) placed["devices"] = held->devices;
        return placed;
    }));
}

std::string simulation_json(const Simulated& result) {
    return text({{"jobs", result.jobs},
                 {"refused_jobs", result.refused},
                 {"mean_wait_s", value(result.mean_wait)},
                 {"max_wait_s", value(result.max_wait)},
                 {"mean_bounded_slowdown", value(result.mean_bounded_slowdown)},
                 {"utilisation", value(result.utilisation)}});
}

std::string wishes_json(const Wishes& w, const std::vector<std::string>& warnings) {
    const auto dependency = [](const Dependency& d) -> Json {
        return {{"condition", value(d.condition)}, {"job", unless_empty(d.job)}};
    };
    const auto if_so = [](bool is_so) { return is_so ? Json(true) : Json(); };
    const Json all{{"name", maybe(w.name)},
                   {"partition", maybe(w.partition)},
                   {"qos", maybe(w.qos)},
                   {"account", maybe(w.account)},
                   {"time_limit_s", whole_seconds(w.time_limit)},
                   {"time_min_s", whole_seconds(w.time_min)},
                   {"nodes", maybe(w.nodes)},
                   {"ntasks", maybe(w.ntasks)},
                   {"max_tasks", maybe(w.max_tasks)},
                   {"ntasks_per_node", maybe(w.ntasks_per_node)},
                   {"cpus_per_task", maybe(w.cpus_per_task)},
                   {"mem_bytes", maybe(w.memory)},
                   {"mem_per_cpu_bytes", maybe(w.memory_per_cpu)},
                   {"mem_per_gpu_bytes", maybe(w.memory_per_gpu)},
                   {"tmp_bytes", maybe(w.tmp)},
                   {"gpus", w.gpus ? amount(*w.gpus) : Json()},
                   {"gpus_per_task", w.gpus_per_task ? amount(*w.gpus_per_task) : Json()},
                   {"gres", list(w.gres, amount)},
                   {"licenses", list(w.licenses, amount)},
                   {"array", maybe(w.array)},
                   {"exclusive", if_so(w.exclusive)},
                   {"hold", if_so(w.hold)},
                   {"begin_at", maybe(w.begin)},
                   {"dependencies", list(w.dependencies, dependency)},
                   {"mail_types", list(w.mail, value<MailType>)},
                   {"mail_user", maybe(w.mail_user)},
                   {"output", maybe(w.output)},
                   {"error", maybe(w.error)},
                   {"directory", maybe(w.directory)},
                   {"export", maybe(w.exports)}};
    Json request = Json::object();
    for (const auto& item : all.items()) {
        if (!item.value().empty()) request[item.key()] = item.value();
    }
    return text({{"dialect", value(w.dialect)}, {"request", request}, {"warnings", warnings}});
}

}  // namespace jw
