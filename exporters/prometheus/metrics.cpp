#include "exporters/prometheus/metrics.hpp"

#include <functional>
#include <set>

namespace jw {
namespace {

using prometheus::MetricFamily;
using Label = prometheus::ClientMetric::Label;
using Labels = std::vector<Label>;
using Reading = std::optional<double>;
using Jobs = std::vector<const JobReadings*>;

class Page {
public:
    /// Starts a family. A name that ends in _total is a counter, as Prometheus has it.
    Page& family(const std::string& name, const std::string& help) {
        const auto type =
            name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
        families_.push_back({"jobwarden_" + name, help, type, {}});
        return *this;
    }

    template <typename Number>
    void add(Number value, Labels labels = {}) {
        prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
        metric.label = std::move(labels);
        metric.counter.value = metric.gauge.value = static_cast<double>(value);
    }

    /// An unknown value has no series.
    void add(Reading value, Labels labels = {}) {
        if (value) add(*value, std::move(labels));
    }

    std::vector<MetricFamily> finish() {
        std::erase_if(families_, [](const MetricFamily& metrics) { return metrics.metric.empty(); });
        return std::move(families_);
    }

private:
    std::vector<MetricFamily> families_;
};

template <NamedEnum E>
Label label(const char* name, E value) {
    return {name, std::string(name_of(value))};
}

Labels labels_of(const JobReadings& job, const Labels& more = {}) {
    Labels labels{
        {"jobid", job.summary.id}, label("scheduler", job.summary.scheduler), {"user", job.summary.user}};
    labels.insert(labels.end(), more.begin(), more.end());
    return labels;
}

Reading bytes(std::optional<Bytes> size) {
    return size ? Reading(size->real()) : std::nullopt;
}

Reading granted_cpus(const JobReadings& job) {
    return job.summary.cpus > 0 ? Reading(job.summary.cpus) : std::nullopt;
}

struct JobMetric {
    const char* name;
    const char* help;
    Reading (*read)(const JobReadings&);
};

using J = const JobReadings&;
constexpr std::array job_metrics{
    JobMetric{"job_running", "1 while the job runs; 0 beside its last values.",
              [](J j) -> Reading { return j.summary.state == JobState::running ? 1 : 0; }},
    JobMetric{"job_cpu_seconds_total", "Time that the job's threads ran.",
              [](J j) -> Reading { return to_seconds(j.cpu_time); }},
    JobMetric{"job_cpu_demand_seconds_total", "Time that the job's threads ran or waited for a CPU.",
              [](J j) -> Reading { return to_seconds(j.demand_time); }},
    JobMetric{"job_busy_threads", "Threads that wanted a CPU for most of the last tick.",
              [](J j) { return j.summary.busy; }},
    JobMetric{"job_blocked_threads", "Threads in uninterruptible sleep.",
              [](J j) -> Reading { return j.summary.blocked; }},
    JobMetric{"job_threads", "All of the job's threads.", [](J j) -> Reading { return j.threads; }},
    JobMetric{"job_cpus", "CPUs granted to the job.", granted_cpus},
    JobMetric{"job_memory_bytes", "The job's memory that the kernel cannot drop.",
              [](J j) { return bytes(j.summary.memory); }},
    JobMetric{"job_memory_limit_bytes", "Memory granted to the job.",
              [](J j) { return bytes(j.summary.memory_limit); }},
    JobMetric{"job_run_time_seconds", "Time since the job started.",
              [](J j) -> Reading { return to_seconds(j.summary.run_time); }},
    JobMetric{"job_time_limit_seconds", "The job's time limit.",
              [](J j) { return j.time_limit ? Reading(to_seconds(*j.time_limit)) : std::nullopt; }},
    JobMetric{"job_read_bytes_total", "Bytes that the job read from storage.",
              [](J j) { return bytes(j.read); }},
    JobMetric{"job_written_bytes_total", "Bytes that the job wrote to storage.",
              [](J j) { return bytes(j.written); }},
    JobMetric{"job_throttled", "1 while the job is throttled.",
              [](J j) -> Reading { return j.summary.throttled ? 1 : 0; }}};

/// Only a job whose request and use are both known adds to either, so that their ratio means something.
constexpr std::array user_metrics{
    JobMetric{"user_jobs", "The user's running jobs.", [](J) -> Reading { return 1; }},
    JobMetric{"user_cpus", "CPUs granted to the user's jobs.",
              [](J j) { return j.summary.use ? granted_cpus(j) : std::nullopt; }},
    JobMetric{"user_used_cpus", "CPUs that those jobs used in the last tick.",
              [](J j) { return granted_cpus(j) ? j.summary.use : std::nullopt; }},
    JobMetric{"user_memory_limit_bytes", "Memory granted to the user's jobs.",
              [](J j) { return j.summary.memory ? bytes(j.summary.memory_limit) : std::nullopt; }},
    JobMetric{"user_memory_bytes", "Memory that those jobs hold.",
              [](J j) { return j.summary.memory_limit ? bytes(j.summary.memory) : std::nullopt; }}};

/// The running jobs first. A job that was requeued may be in both lists, and has its series once.
Jobs jobs_to_show(const Snapshot& snapshot, const std::vector<JobReadings>& ended) {
    Jobs shown;
    std::set<std::pair<Scheduler, std::string_view>> known;
    const auto add = [&](const JobReadings& job) {
        if (snapshot.settings.per_job && known.emplace(job.summary.scheduler, job.summary.id).second)
            shown.push_back(&job);
    };
    std::ranges::for_each(snapshot.jobs, add);
    std::for_each(ended.rbegin(), ended.rend(), add);
    return shown;
}

void add_jobs(Page& page, const Jobs& jobs) {
    for (const JobMetric& metric : job_metrics) {
        page.family(metric.name, metric.help);
        for (const JobReadings* job : jobs) page.add(metric.read(*job), labels_of(*job));
    }
    page.family("job_info", "1, with the job's partition and CPUs.");
    for (const JobReadings* job : jobs)
        page.add(1, labels_of(*job, {{"partition", job->summary.partition},
                                     {"cpuset", job->summary.cpuset.str()}}));
    page.family("job_finding", "1 for each finding about the job.");
    for (const JobReadings* job : jobs) {
        for (const Finding finding : job->summary.findings)
            page.add(1, labels_of(*job, {label("finding", finding)}));
    }
    page.family("job_action", "1 for each rung that was carried out on the job.");
    for (const JobReadings* job : jobs) {
        for (const Rung rung : job->actions) page.add(1, labels_of(*job, {label("action", rung)}));
    }
}

void add_users(Page& page, const Snapshot& snapshot) {
    for (const JobMetric& metric : user_metrics) {
        std::map<std::string, double> sums;
        for (const JobReadings& job : snapshot.jobs) {
            if (const Reading value = metric.read(job)) sums[job.summary.user] += *value;
        }
        page.family(metric.name, metric.help);
        for (const auto& [user, sum] : sums) page.add(sum, {{"user", user}});
    }
    std::map<std::pair<std::string, Finding>, int> findings;
    for (const JobReadings& job : snapshot.jobs) {
        for (const Finding finding : job.summary.findings) ++findings[{job.summary.user, finding}];
    }
    page.family("user_findings", "The user's running jobs that have this finding.");
    for (const auto& [key, count] : findings)
        page.add(count, {{"user", key.first}, label("finding", key.second)});

    std::map<std::string, std::pair<double, int>> strays;
    for (const Stray& stray : snapshot.node.strays) {
        strays[stray.user].first += stray.use;
        strays[stray.user].second += stray.count;
    }
    page.family("stray_cpus", "CPUs that a user's processes use outside any job.");
    for (const auto& [user, load] : strays) page.add(load.first, {{"user", user}});
    page.family("stray_processes", "A user's busy processes outside any job.");
    for (const auto& [user, load] : strays) page.add(load.second, {{"user", user}});
}

void add_cores(Page& page, const Snapshot& snapshot, const Jobs& shown) {
    std::map<int, const JobReadings*> holders;
    for (const JobReadings& job : snapshot.jobs) {
        for (const int cpu : job.summary.cpuset) holders.emplace(cpu, &job);
    }
    std::vector<std::pair<Labels, const JobReadings*>> cores;
    for (const Topology::Core& core : snapshot.topology->cores) {
        const auto held = std::ranges::find_if(core.cpus, [&](int cpu) { return holders.contains(cpu); });
        cores.emplace_back(
            Labels{{"socket", std::to_string(core.socket)}, {"core", fmt::format("{:03}", cores.size())}},
            held == core.cpus.end() ? nullptr : holders.at(*held));
    }
    page.family("core_allocated", "1 while a job holds the core.");
    for (const auto& [labels, holder] : cores) page.add(holder != nullptr, labels);
    page.family("job_core", "1 for each core that the job holds.");
    for (const auto& [labels, holder] : cores) {
        if (contains(shown, holder)) page.add(1, labels_of(*holder, labels));
    }
}

void add_node(Page& page, const Snapshot& snapshot) {
    const NodeStatus& node = snapshot.node;
    page.family("node_state", "1 for the state that the node is in.");
    for (const char* state : names(node.state)) page.add(state == name_of(node.state), {{"state", state}});
    page.family("node_zombie", "1 while the node is busy with no job.").add(node.state == NodeState::zombie);
    page.family("node_idle_seconds", "How long the node has been idle.").add(to_seconds(snapshot.idle_for));
    page.family("node_cpus", "CPUs that jobs can be granted.").add(node.cpus);
    page.family("node_free_cpus", "CPUs that no job holds.").add(node.free_cpus);
    page.family("node_used_cpus", "CPUs in use in the last tick, by jobs or not.").add(node.load);
    page.family("node_memory_bytes", "Memory that jobs can be granted.")
        .add(snapshot.topology->memory.real());
    page.family("running_jobs", "Jobs that run.").add(node.running);
    page.family("pending_jobs", "Jobs that wait to start.").add(node.pending);
    page.family("oversubscribing_jobs", "Jobs that keep too many threads busy now.")
        .add(std::ranges::count_if(snapshot.jobs, [](J job) { return job.summary.oversubscribing; }));
    page.family("actions_total", "Rungs of the ladder carried out.");
    for (const auto& [key, count] : snapshot.actions)
        page.add(count, {label("action", key.first), label("reason", key.second)});
    page.family("ended_jobs_total", "Jobs that have ended.");
    for (const auto& [key, count] : snapshot.endings)
        page.add(count, {label("state", key.first), label("reason", key.second)});
}

void add_queue(Page& page, const Snapshot& snapshot) {
    const NodeStatus& node = snapshot.node;
    const auto each = [&](const char* name, const char* help, const auto& read) {
        page.family(name, help);
        for (const PartitionStatus& partition : node.partitions)
            page.add(std::invoke(read, partition), {{"partition", partition.name}});
    };
    const auto starts = [&](const PartitionStatus& p) {
        return snapshot.starts.contains(p.name) ? snapshot.starts.at(p.name) : Starts{};
    };
    each("partition_pending_jobs", "Jobs and array tasks that wait.", &PartitionStatus::pending);
    each("partition_pending_cpus", "CPUs that they ask for.", &PartitionStatus::pending_cpus);
    each("partition_running_jobs", "Jobs that run.", &PartitionStatus::running);
    each("partition_running_cpus", "CPUs that they hold.", &PartitionStatus::running_cpus);
    each("partition_reserved_cpus", "CPUs that are reserved for waiting jobs.",
         &PartitionStatus::reserved_cpus);
    each("partition_longest_wait_seconds", "The longest wait of a job that lacks only its turn.",
         [](const PartitionStatus& p) { return to_seconds(p.longest_wait); });
    each("partition_started_jobs_total", "Jobs that have started.",
         [&](const PartitionStatus& p) { return starts(p).jobs; });
    each("partition_wait_seconds_total", "Time that those jobs waited.",
         [&](const PartitionStatus& p) { return to_seconds(starts(p).waited); });
    page.family("node_drained", "1 while an admin lets no job start.").add(!node.drained.empty());
    page.family("resource_capacity", "Licences, devices and other amounts that the node has.");
    for (const ResourceStatus& resource : node.resources)
        page.add(resource.total, {{"resource", resource.name}});
    page.family("resource_used", "How much of them jobs hold.");
    for (const ResourceStatus& resource : node.resources)
        page.add(resource.used, {{"resource", resource.name}});
}

void add_health(Page& page, const Snapshot& snapshot) {
    const NodeStatus& node = snapshot.node;
    page.family("build_info", "1, with the daemon's version.").add(1, {{"version", node.version}});
    page.family("sensor_info", "The sensor in use.").add(1, {label("sensor", node.sensor)});
    page.family("sensor_degraded", "1 while the sensor fails, or lacks what the settings ask for.")
        .add(node.sensor_degraded);
    page.family("sensor_lost_events_total", "Events that the eBPF sensor had no room for.")
        .add(node.lost_events);
    page.family("discovery_ok", "0 while there may be jobs that the daemon does not know of.")
        .add(node.discovery_problem.empty());
    page.family("settings_ok", "0 after a reload that was refused.").add(node.settings_problem.empty());
    page.family("tick_duration_seconds", "How long the last tick took.").add(to_seconds(snapshot.tick_time));
    page.family("tick_age_seconds", "Time since the last tick.")
        .add(to_seconds(std::chrono::steady_clock::now() - snapshot.taken));
    page.family("store_ok", "0 while the database cannot be written.").add(node.store_problem.empty());
    page.family("store_errors_total", "Writes to the database that failed.").add(snapshot.store_errors);
    page.family("store_size_bytes", "The size of the database of jobs.").add(snapshot.store_size.real());
    page.family("unpublished_verdicts", "Verdicts that have not reached the shared directory.")
        .add(node.unpublished);
}

}  // namespace

std::vector<MetricFamily> metrics_of(const Snapshot& snapshot, const std::vector<JobReadings>& ended) {
    Jobs shown = jobs_to_show(snapshot, ended);
    const std::size_t wanted = shown.size();
    shown.resize(std::min(wanted, static_cast<std::size_t>(snapshot.settings.max_jobs)));
    Page page;
    add_jobs(page, shown);
    add_users(page, snapshot);
    add_cores(page, snapshot, shown);
    add_node(page, snapshot);
    add_queue(page, snapshot);
    add_health(page, snapshot);
    page.family("omitted_jobs", "Jobs without series of their own, for metrics.max_jobs.")
        .add(wanted - shown.size());
    return page.finish();
}

}  // namespace jw
