#include "agent/sched/simulation.hpp"

#include <numeric>

#include "agent/sched/admission.hpp"
#include "agent/sched/queue.hpp"

namespace jw {
namespace {

/// A log says nothing of memory, so the node has more than any default could ask for.
Topology flat_node(int cpus) {
    Topology node{.memory = gib(1ULL << 28U)};
    std::vector<int> all(static_cast<std::size_t>(cpus));
    std::iota(all.begin(), all.end(), 0);
    for (const int cpu : all) node.cores.push_back({.cpus = CpuSet({cpu})});
    node.cpus = CpuSet(std::move(all));
    return node;
}

class Simulation {
public:
    Simulation(const std::vector<LoggedJob>& log, int cpus, const SchedulerSettings& settings)
        : log_(log), queue_(flat_node(cpus), settings) {}

    Simulated run(const std::function<void(std::size_t)>& progress) {
        WallTime now{};
        for (std::size_t next = 0; next < log_.size() || !ends_.empty();) {
            now = std::min(next < log_.size() ? WallTime(log_[next].submitted) : Calendar::never,
                           ends_.empty() ? Calendar::never : ends_.begin()->first);
            while (!ends_.empty() && ends_.begin()->first == now)
                finish(ends_.extract(ends_.begin()).mapped(), now);
            for (; next < log_.size() && WallTime(log_[next].submitted) == now; ++next) submit(next);
            for (const Grant& grant : queue_.pass(now, queue_.inventory().topology().cpus).grants)
                start(grant, now);
            progress(next);
        }
        const auto jobs = static_cast<double>(std::max(result_.jobs, 1L));
        result_.mean_wait = from_seconds(waited_ / jobs);
        result_.mean_bounded_slowdown /= jobs;
        const double span = to_seconds(now.time_since_epoch() - log_.front().submitted);
        result_.utilisation = span > 0 ? cpu_seconds_ / span / queue_.inventory().topology().cpus.size() : 0;
        return result_;
    }

private:
    void submit(std::size_t index) {
        const LoggedJob& logged = log_[index];
        Job job{.key = JobKey{index + 1},
                .owner = {.uid = logged.user, .gid = logged.group, .name = std::to_string(logged.user)},
                .submitted = WallTime(logged.submitted)};
        auto admitted = admit({.cpus = logged.cpus, .time_limit = logged.limit}, job.owner, queue_.settings(),
                              queue_.inventory());
        if (admitted) job.request = std::move(admitted->request);
        if (const Result<> room = admitted ? queue_.check_room(job) : admitted.error(); !room) {
            if (result_.refused++ == 0) result_.first_refusal = room.error().what;
            return;
        }
        queue_.add(job);
        jobs_.emplace(job.key, std::move(job));
    }

    void start(const Grant& grant, WallTime now) {
        Job& job = jobs_.at(grant.job.job);
        const LoggedJob& logged = log_[static_cast<std::size_t>(job.key) - 1];
        grant.apply_to(job, now);
        // A log of jobs that run for decades, one after the other, must not run the clock over.
        ends_.emplace(std::min(Calendar::end_of(now, logged.run_time), WallTime(200 * 365 * 24h)), job.key);
        const Duration wait = now - job.submitted;
        ++result_.jobs;
        waited_ += to_seconds(wait);
        cpu_seconds_ += logged.cpus * to_seconds(logged.run_time);
        result_.max_wait = std::max(result_.max_wait, wait);
        result_.mean_bounded_slowdown +=
            std::max(1.0, ratio(wait + logged.run_time, std::max<Duration>(logged.run_time, 10s)));
    }

    void finish(JobKey key, WallTime now) {
        queue_.add(queue_.charge(jobs_.extract(key).mapped(), now));
        queue_.remove({key});
    }

    const std::vector<LoggedJob>& log_;
    Queue queue_;
    std::map<JobKey, Job> jobs_;
    std::multimap<WallTime, JobKey> ends_;
    Simulated result_;
    double waited_ = 0;
    double cpu_seconds_ = 0;
};

}  // namespace

SchedulerSettings settings_for(TextbookPolicy policy) {
    return {
        .max_jobs = std::numeric_limits<int>::max(),
        .backfill_order = BackfillOrder::priority,
        .priority = {.fair_share = 0},
        .partitions = {
            {.name = "default", .order = QueueOrder::arrival, .backfill = policy == TextbookPolicy::easy}}};
}

Simulated simulate(const std::vector<LoggedJob>& log, int cpus, const SchedulerSettings& settings,
                   const std::function<void(std::size_t)>& progress) {
    return Simulation(log, cpus, settings).run(progress);
}

}  // namespace jw
