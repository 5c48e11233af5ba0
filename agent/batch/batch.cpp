#include "agent/batch/batch.hpp"

#include "agent/base/text.hpp"
#include "agent/explain/account.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "agent/sched/request.hpp"

namespace jw {
namespace {

constexpr std::size_t most_pending = 20'000;

}  // namespace

Batch::Batch(Services& services, Guard& guard, Topology topology, Launcher launcher)
    : services_(services),
      guard_(guard),
      queue_(std::move(topology)),
      launcher_(std::move(launcher)),
      online_(queue_.topology().cpus) {}

Result<Job> Batch::submit(const Owner& owner, Request request, const Launch& launch) {
    const auto& partitions = services_.settings.scheduler.partitions;
    if (request.partition.empty()) request.partition = partitions.front();
    if (!contains(partitions, request.partition)) {
        return fail("there is no partition {}", quote(request.partition))
            .with_hint("this node has " + join(partitions, ", "));
    }
    if (request.memory == Bytes{}) request.memory = queue_.topology().memory;  // as in Slurm
    request.name = printable(request.name, 128);
    JW_TRY(check_submission(request, launch));
    JW_TRY(queue_.check(request));
    if (queue_.waiting() >= most_pending)
        return fail("the queue is full, with {} jobs waiting", most_pending);

    Job job{.node = services_.node_name(),
            .node_cpus = queue_.topology().cpus.size(),
            .node_memory = queue_.topology().memory,
            .owner = owner,
            .request = std::move(request),
            .submitted = wall_now()};
    JW_TRY(services_.note_write(services_.store.add(job, &launch)));
    queue_.enqueue(job.key, job.request);
    dispatch();
    return job;
}

Result<> Batch::cancel(const Job& job, const std::string& by) {
    if (Watch* watch = guard_.find(job.key)) return watch->stop(Reason::cancelled, by);
    if (job.state != JobState::pending) return {};
    Job cancelled = job;
    cancelled.stop = {.reason = Reason::cancelled, .by = by};
    JW_TRY(end_unwatched(std::move(cancelled), JobState::cancelled, Reason::cancelled, ""));
    dispatch();
    return {};
}

void Batch::tick(const CpuSet& online) {
    // A described topology has CPUs of its own, which are always there.
    const bool real = services_.settings.scheduler.topology.empty();
    const bool cpus_returned = real && !std::exchange(online_, online).includes(online);
    std::vector<JobKey> unsupervised;
    for (const auto& [key, running] : running_) {
        if (!running.supervised) unsupervised.push_back(key);
        const Watch* watch = cpus_returned ? guard_.find(key) : nullptr;
        if (watch != nullptr) launcher_.restore_cpus(watch->job(), watch->enclosure().cgroup(), online);
    }
    for (const JobKey key : unsupervised) finish(key);
    dispatch();
}

void Batch::dispatch() {
    for (const Grant& grant : queue_.dispatch(online_)) {
        if (start(grant)) continue;
        // The store is failing. The job keeps its place, and the next tick tries again.
        queue_.put_back(grant.job);
    }
}

Result<> Batch::start(const Grant& grant) {
    Job job = JW_TRY(services_.store.job(grant.job));
    const Launch launch = JW_TRY(services_.store.launch(grant.job));
    const Policy policy = policy_for(services_.settings, job);
    job.state = JobState::running;
    job.started = wall_now();
    launcher_.allocate(job, grant.cpuset, policy);
    JW_TRY(services_.save(job));

    auto supervised = launcher_.launch(job, launch, policy);
    if (!supervised)
        return end_unwatched(std::move(job), JobState::failed, Reason::none, supervised.error().message());
    log(Level::info,
        fmt::format("job {} of {} starts on CPUs {}", job.id, job.owner.name, grant.cpuset.str()), job.id);
    attach(std::move(job), launch, *std::move(supervised), false);
    return {};
}

void Batch::attach(Job job, const Launch& launch, Supervised supervised, bool adopted) {
    const JobKey key = job.key;
    Running& running =
        running_.insert_or_assign(key, Running{std::move(supervised.spool), std::move(supervised.control)})
            .first->second;
    const Delivery output = deliver_to_file(services_, job.owner, launch.directory, error_path(job, launch));
    const auto stop = [this, key](Duration grace) {
        return send(key, fmt::format("{}\n{}{}", command::start, command::stop, grace / 1ms));
    };
    guard_.watch({std::move(job), std::move(supervised.enclosure), output, adopted, stop});

    // Asking for no event leaves the one that always comes: the FIFO has lost its reader.
    running.hang_up = services_.loop.on_io(running.control.get(), 0, [this, key] { on_supervisor_gone(key); })
                          .value_or(nullptr);
    if (!send(key, command::start)) on_supervisor_gone(key);
}

bool Batch::send(JobKey key, std::string_view line) {
    return static_cast<bool>(write_all(running_.at(key).control.get(), "", fmt::format("{}\n", line)));
}

void Batch::on_supervisor_gone(JobKey key) {
    Running& running = running_.at(key);
    running.hang_up.reset();
    running.supervised = false;
    if (!running.spool.outcome()) guard_.find(key)->keep_orphans();
    finish(key);
    // Not at once: we may be inside dispatch().
    dispatch_soon_ = services_.loop.after(0s, [this] { dispatch(); });
}

void Batch::finish(JobKey key) {
    Running& running = running_.at(key);
    if (Watch* watch = guard_.find(key)) {
        const std::optional<Outcome> outcome = running.spool.outcome();
        // A job that has lost its supervisor has done nothing wrong, and runs on. After the script's end,
        // though, whatever is still in its cgroup must be gone before the cores are handed on.
        if (watch->enclosure().has_processes()) {
            if (outcome) watch->enclosure().kill();
            return;
        }
        running.unsaved =
            guard_.conclude(key, outcome ? Result<Outcome>(*outcome)
                                         : fail("its supervisor was killed, so how it ended is not known"));
    }
    if (running.unsaved && services_.save(*running.unsaved)) close(Job(*running.unsaved));
}

Result<> Batch::end_unwatched(Job job, JobState state, Reason reason, const std::string& failure) {
    job.close(state, reason, wall_now());
    if (!failure.empty()) job.exit = {.failure = failure};
    JW_TRY(services_.save(job));
    close(job);
    return {};
}

void Batch::close(const Job& job) {
    log(Level::info, headline(job), job.id);
    running_.erase(job.key);
    launcher_.clean_up(job.key);
    queue_.release(job.key);
    on_ended(job.key);
}

Result<> Batch::recover() {
    std::vector<Job> jobs = JW_TRY(services_.store.list(JobKey::none, false, -1));
    for (Job& job : jobs) {
        if (job.scheduler != Scheduler::jobwarden) continue;
        if (job.state == JobState::running) {
            JW_TRY(adopt(std::move(job)));
        } else if (const auto fits = queue_.check(job.request); fits) {
            queue_.enqueue(job.key, job.request);
        } else {
            JW_TRY(end_unwatched(std::move(job), JobState::failed, Reason::none, fits.error().message()));
        }
    }
    for (const JobKey key : launcher_.spooled()) {
        if (!running_.contains(key)) launcher_.clean_up(key);
    }
    return {};
}

Result<> Batch::adopt(Job job) {
    const Launch launch = JW_TRY(services_.store.launch(job.key));
    auto supervised = launcher_.find(job);
    if (!supervised)
        return end_unwatched(std::move(job), JobState::failed, Reason::unknown, supervised.error().message());
    if (*supervised) {
        queue_.occupy(job.key, job.allocation);
        attach(std::move(job), launch, std::move(**supervised), true);
        return {};
    }
    // The last daemon died between deciding to start it and doing so.
    job.state = JobState::pending;
    job.started.reset();
    job.custody.reset();
    job.allocation = {};
    queue_.enqueue(job.key, job.request);
    return services_.save(job);
}

}  // namespace jw
