#include "agent/batch/batch.hpp"

#include "agent/base/text.hpp"
#include "agent/explain/account.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

/// A pass that takes longer than this is followed by a rest, so that passes take at most a fifth of the loop.
constexpr Duration cheap_pass = 1ms;

}  // namespace

Batch::Batch(Services& services, Guard& guard, Topology topology, Launcher launcher)
    : services_(services),
      guard_(guard),
      books_(services, std::move(topology)),
      launcher_(std::move(launcher)),
      online_(queue().inventory().topology().cpus) {}

Result<> Batch::submit(Job& job, const Launch& launch) {
    job.paths = {printable(launch.command, 1024), printable(launch.directory, 1024),
                 printable(launch.output, 1024),
                 printable(launch.error.empty() ? launch.output : launch.error, 1024)};
    JW_TRY(books_.add(job, launch));
    dispatch_soon();
    return {};
}

Result<> Batch::cancel(Job job, const Stop& stop, bool only_waiting) {
    if (job.has_ended()) return {};
    if (job.array) {
        JW_TRY(books_.drop_tasks(job, stop));
        if (job.has_ended()) announce_end(job);
        for (Job& task : JW_TRY(books_.tasks_of(job))) JW_TRY(cancel(std::move(task), stop, only_waiting));
        return {};
    }
    if (job.state == JobState::pending) {
        job.stop = stop;
        return end_unwatched(std::move(job), JobState::cancelled, Reason::cancelled, "");
    }
    Watch* watch = only_waiting ? nullptr : guard_.find(job.key);
    if (watch == nullptr) return {};
    if (job.queued.requeueing) watch->amend([](Job& running) { running.queued.requeueing = false; });
    return watch->stop(Reason::cancelled, stop.by);
}

Result<> Batch::requeue(const Job& running, const std::string& by) {
    Watch* watch = guard_.find(running.key);
    if (watch == nullptr) return fail("job {} is not running, so it cannot be requeued", running.id);
    if (running.stop) return fail("job {} is already being stopped, so it cannot be requeued", running.id);
    if (running.request.requeue == false || running.request.interactive)
        return fail("job {} is interactive, or was submitted with --no-requeue", running.id);
    watch->amend([](Job& job) { job.queued.requeueing = true; });
    return watch->stop(Reason::cancelled, by);
}

Result<> Batch::signal(const Job& running, const SignalOrder& order, const std::string& by) {
    Watch* watch = guard_.find(running.key);
    if (watch == nullptr ||
        !send(running.key, fmt::format("{}{} {}", command::signal, order.signal, name_of(order.to))))
        return fail("job {} is not running, so it cannot be signalled", running.id);
    watch->amend(
        [&](Job& job) { job.evidence.passed_on = {order.signal, now() - job.custody.value().started, by}; });
    return {};
}

void Batch::tick(const CpuSet& online) {
    // A described topology has CPUs of its own, which are always there.
    const bool real = services_.settings.scheduler.topology.empty();
    const bool cpus_returned = real && !std::exchange(online_, online).includes(online);
    std::vector<JobKey> unsupervised;
    for (const auto& [key, running] : running_) {
        if (!running.supervised) unsupervised.push_back(key);
        Watch* watch = guard_.find(key);
        if (watch != nullptr && cpus_returned)
            launcher_.restore_cpus(watch->job(), watch->enclosure().cgroup(), online);
        if (watch != nullptr) remind(*watch);
    }
    for (const JobKey key : unsupervised) finish(key);
    dispatch_soon();
}

/// The signal and the mails that a job has asked for as its limit nears. The signal is rather early than
/// late.
void Batch::remind(Watch& watch) {
    const Job& job = watch.job();
    const Request& request = job.request;
    if (!request.time_limit || job.stop) return;
    if (request.signal && !job.queued.signalled &&
        job.run_time + services_.settings.agent.interval >=
            *request.time_limit - request.signal->before_limit) {
        watch.amend([](Job& running) { running.queued.signalled = true; });
        best_effort(signal(job, *request.signal, ""));
    }
    for (const auto& [percent, type] :
         {std::pair{50, MailType::time_50}, {80, MailType::time_80}, {90, MailType::time_90}}) {
        if (!contains(request.mail, type) || job.queued.reminded >= percent ||
            100 * ratio(job.run_time, *request.time_limit) < percent)
            continue;
        watch.amend([share = percent](Job& running) { running.queued.reminded = share; });
        guard_.notifier().mail_if_asked(job, {type});
    }
}

void Batch::dispatch_soon() {
    if (now() >= rested_at_) {
        dispatch();
    } else if (!next_pass_) {
        next_pass_ = services_.loop.after(rested_at_ - now(), [this] { dispatch(); });
    }
}

void Batch::dispatch() {
    next_pass_.reset();
    const Instant began = now();
    const bool resting = began < retry_at_;
    Result<> outcome = books_.refresh();
    if (outcome) {
        const bool turned_off = services_.settings.scheduler.enabled == false;
        books_.queue().suspend(turned_off ? "scheduler.enabled is false" : resting ? trouble_ : "");
        const Decisions decisions = books_.queue().pass(wall_now(), online_);
        const Duration took = now() - began;
        rested_at_ = took > cheap_pass ? now() + 4 * took : Instant{};
        outcome = carry_out(decisions);
    }
    if (outcome && !resting) trouble_.clear();
    if (outcome) return;
    // The jobs keep their places.
    books_.invalidate();
    retry_at_ = now() + 5 * services_.settings.agent.interval;
    const std::string trouble = "jobs cannot be started: " + outcome.error().message();
    if (std::exchange(trouble_, trouble) != trouble) log(Level::error, trouble);
}

Result<> Batch::carry_out(const Decisions& decisions) {
    for (const Grant& grant : decisions.grants) JW_TRY(start(grant));
    for (const auto& [ref, since] : decisions.reserving_since) {
        std::optional<Job> job = JW_TRY(books_.finder().find(ref));
        if (!job || job->has_ended()) continue;
        job->queued.reserving_since = since;
        JW_TRY(services_.save(*job));
    }
    for (const JobRef ref : decisions.doomed) {
        std::optional<Job> job = JW_TRY(books_.finder().find(ref));
        if (job) JW_TRY(cancel(*std::move(job), {.reason = Reason::cancelled, .for_dependency = true}, true));
    }
    // A start or an end can be what another job depends on.
    if (!decisions.doomed.empty() || (!decisions.grants.empty() && queue().has_dependants()))
        next_pass_ = services_.loop.after(rested_at_ - now(), [this] { dispatch(); });
    return {};
}

Result<> Batch::start(const Grant& grant) {
    const Launch launch = JW_TRY(services_.store.launch(grant.job.job));
    Job job = JW_TRY(books_.start(grant, [&](Job& granted) {
        launcher_.allocate(granted, launch, policy_for(services_.settings, granted));
    }));
    auto supervised = launcher_.launch(job, launch, policy_for(services_.settings, job), queue().inventory());
    if (!supervised) {
        // Nothing that the user named has been touched yet, so the fault is the node's. Failing the job
        // for it would take the whole queue down in turn.
        launcher_.clean_up(job.key);
        JW_TRY(put_back(std::move(job)));
        return supervised.error();
    }
    log(Level::info,
        fmt::format("job {} of {} starts on CPUs {}", job.id, job.owner.name, grant.cpuset.str()), job.id);
    Starts& starts = starts_[job.request.partition];
    ++starts.jobs;
    starts.waited += job.started.value_or(job.submitted) - job.queued.since.value_or(job.submitted);
    guard_.notifier().mail_if_asked(job, {MailType::begin});
    attach(std::move(job), launch, *std::move(supervised), false);
    return {};
}

/// For a job that was stored as running, and certainly never ran.
Result<> Batch::put_back(Job job) {
    job.state = JobState::pending;
    job.started.reset();
    job.custody.reset();
    job.allocation = {};
    books_.invalidate();
    return services_.save(job);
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
    if (!send(key, command::start))
        running.hang_up = services_.loop.after(0s, [this, key] { on_supervisor_gone(key); });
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
    dispatch_soon();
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
    if (!running.unsaved) return;
    Job job = *running.unsaved;
    best_effort(job.queued.requeueing && job.reason == Reason::cancelled ? wait_again(job) : end(job));
}

Result<> Batch::end_unwatched(Job job, JobState state, Reason reason, const std::string& failure) {
    job.close(state, reason, wall_now());
    if (!failure.empty()) job.exit = {.failure = failure};
    return end(job);
}

Result<> Batch::end(Job& job) {
    const std::optional<Job> array = JW_TRY(books_.end(job));
    running_.erase(job.key);
    launcher_.clean_up(job.key);
    announce_end(job);
    if (array) announce_end(*array);
    return {};
}

Result<> Batch::wait_again(const Job& job) {
    const Job again = JW_TRY(books_.requeue(job));
    running_.erase(job.key);
    launcher_.clean_up(job.key);
    log(Level::info, fmt::format("job {} is requeued", job.id), job.id);
    guard_.notifier().mail_if_asked(again, {MailType::requeue});
    return {};
}

void Batch::announce_end(const Job& job) {
    log(Level::info, headline(job), job.id);
    std::vector<MailType> events;
    if (job.stop && job.stop->for_dependency) events.push_back(MailType::invalid_depend);
    if (job.reason == Reason::time_limit) events.push_back(MailType::time_limit);
    if (job.state != JobState::completed) events.push_back(MailType::fail);
    events.push_back(MailType::end);
    guard_.notifier().mail_if_asked(job, events);
    on_ended(job.key);
}

Result<> Batch::recover() {
    std::vector<Job> started;
    std::vector<JobKey> unsettled;
    JW_TRY(services_.store.each_unended([&](const Job& job) {
        if (job.scheduler == Scheduler::jobwarden && job.state == JobState::running && !job.array)
            started.push_back(job);
    }));
    for (Job& job : started) {
        const Launch launch = services_.store.launch(job.ref().job).value_or({});
        // With the disk full, a job that could not be settled keeps its spool and its CPUs until the next
        // start.
        const JobKey key = job.key;
        if (!adopt(std::move(job), launch)) unsettled.push_back(key);
    }
    for (const JobKey key : launcher_.spooled()) {
        if (running_.contains(key) || contains(unsettled, key)) continue;
        auto lost = services_.store.job(key) ? std::nullopt : launcher_.salvage(key);
        if (!lost && !services_.store.damage()) launcher_.clean_up(key);
        if (!lost) continue;
        // Left to themselves, its processes would pass for strays.
        auto& [job, launch] = *lost;
        job.node = services_.node_name();
        log(Level::warning, fmt::format("job {} runs, but its record is lost; it is only measured", job.id),
            job.id);
        best_effort(services_.note_write(services_.store.add(job, &launch)));
        best_effort(adopt(std::move(job), launch));
    }
    return books_.refresh();
}

Result<> Batch::adopt(Job job, const Launch& launch) {
    auto supervised = launcher_.find(job);
    if (!supervised && job.request.requeue == true && !job.stop && launcher_.has_rebooted_since(job))
        return wait_again(job);
    if (!supervised)
        return end_unwatched(std::move(job), JobState::failed, Reason::unknown, supervised.error().message());
    // The last daemon may have died between deciding to start it and doing so.
    if (!*supervised) return put_back(std::move(job));
    attach(std::move(job), launch, std::move(**supervised), true);
    return {};
}

}  // namespace jw
