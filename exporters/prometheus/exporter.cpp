#include "exporters/prometheus/exporter.hpp"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <mutex>

namespace jw {
namespace {

using prometheus::MetricFamily;
using Labels = std::vector<prometheus::ClientMetric::Label>;
using Job = Snapshot::RunningJob;
using Reading = std::optional<double>;

/// A name that ends in _total is a counter, as Prometheus has it.
MetricFamily family(const std::string& name, const std::string& help) {
    return {"jobwarden_" + name,
            help,
            name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge,
            {}};
}

void add(MetricFamily& metrics, Labels labels, double value) {
    prometheus::ClientMetric& metric = metrics.metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = value;
}

Reading bytes(std::optional<Bytes> size) {
    return size ? Reading(size->real()) : std::nullopt;
}

struct JobMetric {
    const char* name;
    const char* help;
    Reading (*read)(const Job&);  // an unknown value has no series
};

constexpr std::array job_metrics{
    JobMetric{"job_cpu_seconds_total", "Time that the job's threads ran.",
              [](const Job& j) -> Reading { return to_seconds(j.cpu_time); }},
    JobMetric{"job_cpu_demand_seconds_total", "Time that the job's threads ran or waited for a CPU.",
              [](const Job& j) -> Reading { return to_seconds(j.demand_time); }},
    JobMetric{"job_busy_threads", "Threads that wanted a CPU for most of the last tick.",
              [](const Job& j) { return j.summary.busy; }},
    JobMetric{"job_blocked_threads", "Threads in uninterruptible sleep.",
              [](const Job& j) -> Reading { return j.summary.blocked; }},
    JobMetric{"job_cpus", "CPUs granted to the job.",
              [](const Job& j) { return j.summary.cpus > 0 ? Reading(j.summary.cpus) : std::nullopt; }},
    JobMetric{"job_memory_bytes", "The job's memory that the kernel cannot drop.",
              [](const Job& j) { return bytes(j.summary.memory); }},
    JobMetric{"job_memory_limit_bytes", "Memory granted to the job.",
              [](const Job& j) { return bytes(j.memory_limit); }},
    JobMetric{"job_throttled", "1 while the job is throttled.",
              [](const Job& j) -> Reading { return j.summary.throttled ? 1 : 0; }}};

void add_job_metrics(const Snapshot& snapshot, std::vector<MetricFamily>& all) {
    for (const JobMetric& metric : job_metrics) {
        MetricFamily& metrics = all.emplace_back(family(metric.name, metric.help));
        for (const Job& job : snapshot.jobs) {
            const JobSummary& about = job.summary;
            const Reading value = metric.read(job);
            if (value)
                add(metrics,
                    {{"jobid", about.id},
                     {"scheduler", std::string(name_of(about.scheduler))},
                     {"user", about.user}},
                    *value);
        }
    }
}

void add_node_metrics(const Snapshot& snapshot, std::vector<MetricFamily>& all) {
    const auto single = [&](const char* name, const char* help, auto value, Labels labels = {}) {
        add(all.emplace_back(family(name, help)), std::move(labels), static_cast<double>(value));
    };
    const NodeStatus& node = snapshot.node;
    single("sensor_info", "The sensor in use.", 1, {{"sensor", std::string(name_of(node.sensor))}});
    single("sensor_lost_events_total", "Events that the eBPF sensor had no room for.", node.lost_events);
    single("node_cpus", "CPUs that jobs can be granted.", node.cpus);
    single("node_free_cpus", "CPUs that no job holds.", node.free_cpus);
    single("node_zombie", "1 while the node is busy with no job.", node.state == NodeState::zombie);
    single("discovery_ok", "0 while there may be jobs that the daemon does not know of.",
           node.discovery_problem.empty());
    single("unpublished_verdicts", "Verdicts that have not reached the shared directory.", node.unpublished);
    std::map<std::string, double> stray_use;
    for (const Stray& stray : node.strays) stray_use[stray.user] += stray.use;
    MetricFamily& strays =
        all.emplace_back(family("stray_cpus", "CPUs that a user's processes use outside any job."));
    for (const auto& [user, use] : stray_use) add(strays, {{"user", user}}, use);
    single("running_jobs", "Jobs that run.", node.running);
    single("pending_jobs", "Jobs that wait to start.", node.pending);
    single("tick_duration_seconds", "How long the last tick took.", to_seconds(snapshot.tick_time));
    single("store_errors_total", "Writes to the database that failed.", snapshot.store_errors);
    MetricFamily& actions = all.emplace_back(family("actions_total", "Rungs of the ladder carried out."));
    for (const auto& [key, count] : snapshot.actions) {
        add(actions,
            {{"action", std::string(name_of(key.first))}, {"reason", std::string(name_of(key.second))}},
            static_cast<double>(count));
    }
}

class LastSnapshot final : public prometheus::Collectable {
public:
    void set(Snapshot snapshot) {
        auto next = std::make_shared<const Snapshot>(std::move(snapshot));
        const std::lock_guard lock(mutex_);
        snapshot_.swap(next);
    }

    [[nodiscard]] std::vector<MetricFamily> Collect() const override {
        std::unique_lock lock(mutex_);
        const auto snapshot = snapshot_;
        lock.unlock();
        std::vector<MetricFamily> all;
        if (!snapshot) return all;
        add_job_metrics(*snapshot, all);
        add_node_metrics(*snapshot, all);
        std::erase_if(all, [](const MetricFamily& metrics) { return metrics.metric.empty(); });
        return all;
    }

private:
    mutable std::mutex mutex_;
    std::shared_ptr<const Snapshot> snapshot_;
};

class HttpExporter final : public Exporter {
public:
    explicit HttpExporter(const std::string& address)
        : host_(address.substr(0, address.rfind(':'))),
          exposer_({"listening_ports", address, "num_threads", "2", "request_timeout_ms", "5000"}) {
        exposer_.RegisterCollectable(last_);
    }

    void publish(Snapshot snapshot) override { last_->set(std::move(snapshot)); }

    [[nodiscard]] std::string url() const override {
        return fmt::format("http://{}:{}/metrics", host_, exposer_.GetListeningPorts().at(0));
    }

private:
    std::string host_;
    std::shared_ptr<LastSnapshot> last_ = std::make_shared<LastSnapshot>();
    prometheus::Exposer exposer_;
};

}  // namespace

Result<std::unique_ptr<Exporter>> Exporter::start(const std::string& address) {
    try {
        return std::unique_ptr<Exporter>(std::make_unique<HttpExporter>(address));
    } catch (const std::exception&) {
        // The web server does not say why.
        return fail("cannot serve metrics on {}", address)
            .with_hint("the port is taken or the address is not this machine's; see agent.listen");
    }
}

}  // namespace jw
