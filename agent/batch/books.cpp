#include "agent/batch/books.hpp"

#include "agent/base/text.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

constexpr const char* drain_note = "drained";

}  // namespace

Books::Books(Services& services, Topology topology)
    : services_(services),
      topology_(std::move(topology)),
      queue_(std::make_unique<Queue>(topology_, services.settings.scheduler)) {}

Result<> Books::refresh() {
    if (!stale_) return {};
    const Settings& settings = services_.settings;
    auto queue = std::make_unique<Queue>(topology_, settings.scheduler,
                                         settings.policy.kill_grace + settings.agent.interval);
    for (const PastUsage& usage : JW_TRY(services_.store.usage())) queue->add(usage);
    queue->drain(JW_TRY(services_.store.note(drain_note)));
    const Queue::Lookup progress = lookup();
    JW_TRY(services_.store.each_unended([&](const Job& job) {
        if (job.scheduler == Scheduler::jobwarden) queue->add(job, progress);
    }));
    queue_ = std::move(queue);
    stale_ = false;
    return {};
}

/// A job that retention has forgotten met its condition long ago, or its dependants would have been
/// cancelled.
Queue::Lookup Books::lookup() const {
    return [finder = finder()](JobRef job) mutable {
        const auto found = finder.find(job);
        return !found ? Progress::waiting : *found ? progress_of(**found) : Progress::forgotten;
    };
}

Result<std::vector<Job>> Books::tasks_of(const Job& array) const {
    if (!array.array) return {};
    std::vector<Job> tasks = JW_TRY(services_.store.list({.array = array.id}));
    std::erase_if(tasks, [](const Job& task) { return task.scheduler != Scheduler::jobwarden; });
    return tasks;
}

Result<> Books::write(const std::function<Result<>()>& changes) {
    return services_.note_write(services_.store.together(changes));
}

Result<> Books::resolve(Dependency& dependency, const Owner& owner, Finder& finder) const {
    if (dependency.condition == After::namesakes) {
        dependency.job.clear();
        return {};
    }
    const auto ref = JobRef::parse(dependency.job);
    const auto other =
        JW_TRY(ref ? finder.find(*ref) : services_.store.find_named(owner.uid, dependency.job));
    if (!other || other->scheduler != Scheduler::jobwarden)
        return fail("it depends on job {}, and there is no such job", quote(dependency.job));
    dependency.job = other->id;
    return {};
}

Result<Job> Books::admit(const Owner& owner, const Request& request, const Launch& launch,
                         std::vector<std::string>& warnings) {
    JW_TRY(refresh());
    Admitted admitted = JW_TRY(jw::admit(request, owner, queue_->settings(), queue_->inventory()));
    warnings = std::move(admitted.warnings);
    Job job{.node = services_.node_name(),
            .node_cpus = topology_.cpus.size(),
            .node_memory = topology_.memory,
            .owner = owner,
            .request = std::move(admitted.request),
            .submitted = wall_now()};
    Finder finder(services_.store);
    for (Dependency& dependency : job.request.dependencies) JW_TRY(resolve(dependency, owner, finder));
    if (const Indices tasks = indices(job.request.array); !tasks.empty())
        job.array = {static_cast<int>(tasks.size()), tasks.str()};
    job.launch_size = {launch.script.size() + join(launch.environment, " ").size() +
                       join(launch.arguments, " ").size()};
    JW_TRY(queue_->check_room(job));
    return job;
}

Result<> Books::add(Job& job, const Launch& launch) {
    JW_TRY(services_.note_write(services_.store.add(job, &launch)));
    queue_->add(job, lookup());
    return {};
}

/// Inside a transaction: the task leaves its array's list as it gets its key, so it can never run twice.
Result<> Books::give_record(Job& task) {
    if (task.key != JobKey::none) return {};
    Job array = JW_TRY(services_.store.job(task.ref().job));
    Indices waiting = indices(array.array.value().waiting);
    waiting.erase(task.ref().task);
    array.array->waiting = waiting.str();
    if (task.started && !array.started) {
        array.state = JobState::running;
        array.started = task.started;
        task.first_task = true;
    }
    JW_TRY(services_.store.save(array));
    services_.store.give_key(task);
    task.alias = JobRef{task.key}.str();
    if (waiting.empty() && task.started) queue_->note(array.ref(), Progress::started);
    return {};
}

Result<Job> Books::start(const Grant& grant, const std::function<void(Job&)>& allocate) {
    std::optional<Job> job =
        grant.job.task < 0 ? JW_TRY(services_.store.job(grant.job.job)) : JW_TRY(finder().find(grant.job));
    if (!job) return fail("the store has lost job {}", grant.job.str());
    grant.apply_to(*job, wall_now());
    JW_TRY(write([&]() -> Result<> {
        JW_TRY(give_record(*job));
        allocate(*job);
        return services_.store.save(*job);
    }));
    queue_->note(job->ref(), Progress::started);
    return *std::move(job);
}

Result<> Books::amend(Job& job) {
    if (job.key == JobKey::none) invalidate();  // its array has one task less
    JW_TRY(write([&]() -> Result<> {
        JW_TRY(give_record(job));
        return services_.store.save(job);
    }));
    if (!stale_) queue_->add(job, lookup());
    return {};
}

Result<std::optional<Job>> Books::end(Job& job) {
    // The charge builds on the usage that the queue knows.
    if (job.started) JW_TRY(refresh());
    if (job.key == JobKey::none) invalidate();
    const PastUsage usage = queue_->charge(job, job.ended.value_or(wall_now()));
    if (job.task) job.request.array.clear();  // it may be long, and its array keeps it
    std::optional<Job> array;
    JW_TRY(write([&]() -> Result<> {
        JW_TRY(give_record(job));
        JW_TRY(services_.store.save(job));
        if (job.started) JW_TRY(services_.store.save(usage));
        if (!job.task) return {};
        array = JW_TRY(services_.store.job(job.task->job));
        count_ending(*array, job);
        close_if_done(*array);
        return services_.store.save(*array);
    }));
    services_.on_saved(job);
    if (job.started) queue_->add(usage);
    queue_->remove(job.ref());
    queue_->note(job.ref(), progress_of(job));
    if (!array || !array->has_ended()) return {};
    queue_->note(array->ref(), progress_of(*array));
    return array;
}

Result<> Books::drop_tasks(Job& array, const Stop& stop) {
    ArrayState& tasks = array.array.value();
    if (tasks.waiting.empty()) return {};
    tasks.cancelled += static_cast<int>(indices(tasks.waiting).size());
    tasks.dropped = std::exchange(tasks.waiting, "");
    array.stop = stop;
    close_if_done(array);
    invalidate();  // other jobs may depend on any one of them
    return services_.note_write(services_.store.save(array));
}

Result<Job> Books::requeue(const Job& job) {
    JW_TRY(refresh());
    Job again{.key = job.key,
              .id = job.id,
              .alias = job.alias,
              .node = job.node,
              .node_cpus = job.node_cpus,
              .node_memory = job.node_memory,
              .owner = job.owner,
              .request = job.request,
              .submitted = job.submitted,
              .queued = {.since = wall_now(), .restarts = job.queued.restarts + 1},
              .task = job.task,
              .paths = job.paths};
    const PastUsage usage = queue_->charge(job, job.started.value_or(WallTime{}) + job.run_time);
    JW_TRY(write([&]() -> Result<> {
        JW_TRY(services_.store.save(usage));
        return services_.store.save(again);
    }));
    queue_->add(usage);
    queue_->add(again, lookup());
    return again;
}

Result<> Books::drain(const std::string& reason) {
    JW_TRY(services_.note_write(services_.store.set_note(drain_note, reason)));
    queue_->drain(reason);
    return {};
}

}  // namespace jw
