#include "agent/site/foreign_jobs.hpp"

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/explain/account.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "agent/policy/ending.hpp"

namespace jw {
namespace {

/// The notice and the cancellation may each run into their deadline.
constexpr Duration stop_slack = 45s;
constexpr int failures_to_give_up = 3;

Duration back_off(int asked) {
    return std::min<Duration>(1s * (1 << (2 * std::min(asked, 6))), 1h);
}

}  // namespace

ForeignJobs::ForeignJobs(Services& services, Guard& guard, Discovery& discovery, SlurmLink& slurm,
                         Topology machine)
    : services_(services), guard_(guard), discovery_(discovery), slurm_(slurm), machine_(std::move(machine)) {
    slurm_.on_learned = [this] {
        for (const auto& [key, entry] : entries_) allocate(key);
    };
}

Result<> ForeignJobs::recover() {
    const std::string boot = JW_TRY(boot_id());
    for (Job& job : JW_TRY(services_.store.list({}))) {
        if (job.scheduler == Scheduler::jobwarden || !job.custody) continue;
        const auto layout = std::ranges::find(services_.settings.layouts, job.custody->layout, &Layout::name);
        if (job.custody->boot_id != boot) {
            // Its id may be that of a new run by now, which nothing that we decided then must reach.
            job.exit = {.failure = "the node restarted while it ran"};
            const Ending ending = judge_ending(job);
            job.close(ending.state, ending.reason, wall_now());
            JW_TRY(services_.save(job));
            continue;
        }
        Entry entry{layout == services_.settings.layouts.end() ? Layout{} : *layout, job.custody->raw_id};
        entry.owner_seen = job.owner.uid != 0;
        if (job.scheduler == Scheduler::slurm) slurm_.learn_name(job.node);
        entry.last_alive = job.custody->started + job.run_time;
        watch(std::move(job), std::move(entry));
    }
    return {};
}

void ForeignJobs::tick() {
    const auto is_ours = [this](Pid pid) {
        const auto supervises = [pid](const auto& entry) {
            const Watch& watch = entry.second;
            return watch.job().scheduler == Scheduler::jobwarden && watch.enclosure().is_root(pid);
        };
        return pid == ::getpid() || std::ranges::any_of(guard_.watches(), supervises);
    };
    std::vector<Sighting> sightings = discovery_.look(guard_.outsiders(), is_ours);
    // Oldest first, so that a job's start is that of its first process.
    std::ranges::sort(sightings, {},
                      [](const Sighting& sighting) { return sighting.process->id.start_ticks; });
    for (const Sighting& sighting : sightings) {
        if (const auto key = admit(sighting)) attach(*key, sighting);
    }
    // A job can start and be killed for memory between two ticks.
    for (OomVictim& victim : guard_.take_unclaimed_victims()) {
        const auto sighting = discovery_.look(victim);
        const auto key = sighting ? admit(*sighting) : std::nullopt;
        if (!key) continue;
        victim.at_own_limit = (victim.full_cgroup + "/").starts_with(sighting->place.path + "/");
        victim.at_inner_limit = victim.at_own_limit && victim.full_cgroup != sighting->place.path;
        guard_.find(*key)->add(victim, false);
    }
    std::vector<JobKey> keys;
    keys.reserve(entries_.size());
    for (const auto& [key, entry] : entries_) keys.push_back(key);
    for (const JobKey key : keys) advance(key);
}

/// The job that a sighting belongs to, which may be a new one.
std::optional<JobKey> ForeignJobs::admit(const Sighting& sighting) {
    if (sighting.place.layout->scheduler == Scheduler::slurm) slurm_.learn_name(sighting.place.node);
    const Instant started = sighting.process ? sighting.process->started() : now();
    for (const auto& [key, entry] : entries_) {
        if (entry.raw_id != sighting.place.id || entry.layout.name != sighting.place.layout->name ||
            entry.unsaved)
            continue;
        // A batch script does not come back, so this is the next run of a requeued job, or a reused id.
        const bool next_run = entry.facts && entry.facts->script_here && entry.idle_since &&
                              sighting.process && started > *entry.idle_since;
        if (!next_run) return key;
        finish(JobKey(key), fail("it was started again"));
        break;
    }
    return open(sighting, started);
}

std::optional<JobKey> ForeignJobs::open(const Sighting& sighting, Instant started) {
    const Placement& place = sighting.place;
    const bool is_slurm = place.layout->scheduler == Scheduler::slurm;

    Job job{.id = place.id,
            .alias = place.id.substr(0, place.id.find('.')),
            .scheduler = place.layout->scheduler,
            .node = is_slurm ? slurm_.node_name() : services_.node_name(),
            .node_cpus = machine_.cpus.size(),
            .node_memory = machine_.memory,
            .owner = {.name = "root"},
            .request = {.cpus = 0},
            .state = JobState::running,
            .submitted = wall_now() - (now() - started),
            .custody = Custody{.boot_id = boot_id().value_or(""),
                               .started = started,
                               .layout = place.layout->name,
                               .raw_id = place.id}};
    job.started = job.submitted;
    // It has its key even so, and is watched from memory until the store takes it.
    best_effort(services_.note_write(services_.store.add(job, nullptr)));
    log(Level::info, fmt::format("found {} job {}", place.layout->name, job.id), job.id);
    const JobKey key = job.key;
    watch(std::move(job), {.layout = *place.layout, .raw_id = place.id, .last_alive = now()});
    return key;
}

void ForeignJobs::watch(Job job, Entry entry) {
    const JobKey key = job.key;
    Enclosure enclosure(Cgroup::open(job.custody->cgroups), {});
    std::vector<std::string> daemons;
    for (const Layout& layout : services_.settings.layouts)
        daemons.insert(daemons.end(), layout.daemons.begin(), layout.daemons.end());
    enclosure.spare([daemons](const ProcessStat& process) {
        return contains(daemons, process.name) && real_uid(process.id.pid) == 0U;
    });
    const Delivery output = [this, key](const std::string& text, const Children::Done& done) {
        deliver(key, text, done);
    };
    const auto stop = [this, key](Duration /*grace*/) { return entries_.at(key).cancel_wanted = true; };
    entries_.emplace(key, std::move(entry));
    guard_.watch({std::move(job), std::move(enclosure), output, true, stop, stop_slack});
}

void ForeignJobs::attach(JobKey key, const Sighting& sighting) {
    Entry& entry = entries_.at(key);
    Watch& watch = *guard_.find(key);
    const ProcessStat& process = *sighting.process;
    guard_.follow(key, process.id, sighting.is_root ? Sensor::Role::root : Sensor::Role::member);
    if (sighting.is_root) watch.enclosure().add_root(process.id);
    // A job's cgroup can go with one step and come back with the next.
    if (!sighting.place.path.empty() && (entry.path.empty() || entry.idle_since)) {
        entry.path = sighting.place.path;
        allocate(key);
    }
    entry.idle_since.reset();
    entry.last_alive = now();
}

/// The processes' own ids are the kernel's word, so they come before the scheduler's.
void ForeignJobs::set_owner(JobKey key, const Owner& owner) {
    const auto set = [this, key](const Owner& named) {
        Watch* watch = guard_.find(key);
        if (watch != nullptr &&
            (watch->job().owner.uid == named.uid || !named.looked_up || watch->job().owner.uid == 0)) {
            watch->amend([&](Job& job) { job.owner = named; });
        }
    };
    set(owner);
    services_.names->look_up(owner, set);
}

void ForeignJobs::advance(JobKey key) {
    Entry& entry = entries_.at(key);
    if (entry.unsaved) {
        finish(key, fail(""));
        return;
    }
    const Watch& watch = *guard_.find(key);
    const auto& processes = watch.load().processes;
    const auto user =
        std::ranges::find_if(processes, [](const ProcessLoad& process) { return process.uid != 0; });
    if (const auto owner =
            !entry.owner_seen && user != processes.end() ? owner_of(user->pid) : std::nullopt) {
        entry.owner_seen = true;
        set_owner(key, *owner);
        // By the time that a task is the user's, the scheduler has made its cgroups and set their limits.
        if (const Placement place = discovery_.place_of(user->pid); place.kind == Placement::Kind::job)
            entry.path = place.path;
        allocate(key);
    }

    // An admin can change a running job's limits, so they are read again for one that presses against them.
    const Job& job = watch.job();
    const bool presses =
        job.latest && (job.latest->cpu.value_or(CpuSample{}).busy > job.allocation.cpus + 1 ||
                       (job.allocation.memory && job.latest->memory > *job.allocation.memory * 0.8));
    if (const Allocation found = presses ? allocation_of(entry, watch.enclosure().cgroup()) : Allocation{};
        (found.bound && found.cpuset != job.allocation.cpuset) ||
        (found.kernel_limits_memory && found.memory != job.allocation.memory))
        allocate(key);

    // Without a cgroup, processes that outlive the scheduler's own have outlived the job, and are strays.
    const bool supervised = std::ranges::any_of(watch.enclosure().roots(), is_alive);
    const bool alive =
        supervised || (entry.path.empty() ? watch.enclosure().roots().empty() && !processes.empty()
                                          : !processes.empty() && watch.enclosure().cgroup().is_populated());
    if (alive) {
        entry.idle_since.reset();
        entry.last_alive = now();
    } else if (!entry.idle_since && now() - entry.last_alive > services_.settings.agent.interval / 2) {
        entry.idle_since = now();
        if (entry.facts && entry.facts->script_here) entry.asked = entry.failures = 0;
        entry.next_ask = now() + back_off(entry.asked) - 1s;
    }
    on_written(key);
    if (!entry.asking && now() >= entry.next_ask && (entry.idle_since || !entry.facts))
        ask(key, entry.idle_since.has_value());
}

void ForeignJobs::learn_about_slurm() {
    // Without hardware threads, Slurm's CPUs can only be cores.
    slurm_.learn(machine_.cpus.size() != std::ssize(machine_.cores));
}

void ForeignJobs::ask(JobKey key, bool at_end) {
    Entry& entry = entries_.at(key);
    entry.asking = true;
    if (entry.layout.scheduler == Scheduler::slurm) learn_about_slurm();
    const std::string node = guard_.find(key)->job().node;
    ask_scheduler(services_,
                  fill_in(at_end ? entry.layout.final_query : entry.layout.query,
                          {{"id", entry.raw_id}, {"node", node}}),
                  [this, key, at_end, node, format = entry.layout.format,
                   id = entry.raw_id](const Result<std::string>& answer) {
                      if (guard_.find(key) != nullptr)
                          hear(key, at_end,
                               answer ? parse_answer(format, *answer, id, node) : answer.error());
                  });
}

void ForeignJobs::hear(JobKey key, bool at_end, const Result<JobFacts>& facts) {
    Entry& entry = entries_.at(key);
    const Job& job = guard_.find(key)->job();
    entry.asking = false;
    entry.next_ask = now() + back_off(entry.asked++);
    if (!facts && entry.failures++ == 0)
        log(Level::warning, fmt::format("job {}: {}", job.id, facts.error().message()), job.id);
    if (facts && !entry.facts) {
        entry.facts = *facts;
        entry.asked = entry.failures = 0;
        if (!entry.owner_seen && facts->owner) set_owner(key, *facts->owner);
        if (entry.layout.scheduler == Scheduler::slurm && facts->nodes.find('[') == std::string::npos) {
            slurm_.learn_name(facts->nodes);  // a job of one node names it
            learn_about_slurm();
        }
        allocate(key);
    }
    if (!at_end || !entry.idle_since) return;
    // What we know ourselves is enough for a job that we ended.
    const bool over =
        facts ? !facts->running : entry.failures >= failures_to_give_up || entry.layout.final_query.empty();
    if (over || job.stop) finish(key, facts);
}

Allocation ForeignJobs::allocation_of(const Entry& entry, const Cgroup& cgroup) const {
    const JobFacts facts = entry.facts.value_or(JobFacts{});
    const bool is_slurm = entry.layout.scheduler == Scheduler::slurm;
    const int threads_in_core = machine_.cores.front().cpus.size();
    Allocation allocation{.memory = cgroup.memory_limit()};
    allocation.kernel_limits_memory = allocation.memory.has_value();
    if (!allocation.memory && (!is_slurm || slurm_.allocates_memory())) allocation.memory = facts.memory;

    // An empty cpuset, or one of the whole node, is only a job that nobody bound.
    if (const CpuSet cpuset = cgroup.cpus(); !cpuset.empty() && cpuset.size() < machine_.cpus.size()) {
        allocation.cpuset = cpuset;
        allocation.bound = true;
    } else if (is_slurm && (threads_in_core == 1 || slurm_.slots())) {
        allocation.cpuset =
            map_slurm_cpus(facts.cpu_ids, slurm_.slots().value_or(machine_.cpus.size()), machine_)
                .value_or(CpuSet());
    } else if (is_slurm) {
        return allocation;
    }
    if (facts.exclusive && allocation.cpuset.empty()) allocation.cpuset = machine_.cpus;
    // A slot may be a core or a thread. Taking it for a core can only be too lenient.
    allocation.cpus = allocation.cpuset.empty()
                          ? facts.slots * (entry.layout.format == AnswerFormat::keys ? 1 : threads_in_core)
                          : allocation.cpuset.size();
    return allocation;
}

void ForeignJobs::allocate(JobKey key) {
    const Entry& entry = entries_.at(key);
    Watch* watch = guard_.find(key);
    if (watch == nullptr) return;
    const std::vector<std::string> directories = discovery_.directories_of(entry.path);
    if (!directories.empty()) watch->enclosure().set_cgroup(Cgroup::open(directories));
    const Allocation found = allocation_of(entry, watch->enclosure().cgroup());
    watch->amend([&](Job& job) {
        // A cgroup that is already gone, or a scheduler that is down, takes nothing away from what is known.
        if (found.cpus > 0 && (found.bound || !job.allocation.bound)) {
            job.allocation = {found.cpus, found.cpuset, found.bound, job.allocation.memory,
                              job.allocation.kernel_limits_memory};
        }
        if (found.memory && (found.kernel_limits_memory || !job.allocation.kernel_limits_memory)) {
            job.allocation.memory = found.memory;
            job.allocation.kernel_limits_memory = found.kernel_limits_memory;
        }
        if (job.scheduler == Scheduler::slurm) job.node = slurm_.node_name();
        job.request.cpus = job.allocation.cpus;
        // Where Slurm hands out no memory, its cgroups have the whole node's for a limit, which nobody asked
        // for.
        const bool asked = job.scheduler != Scheduler::slurm || !entry.facts || entry.facts->memory;
        job.request.memory = asked ? job.allocation.memory : std::nullopt;
        if (!directories.empty()) job.custody->cgroups = directories;
        if (!entry.facts) return;
        if (is_plain_name(entry.facts->id)) job.id = entry.facts->id;
        job.request.name = entry.facts->name;
        job.request.partition = entry.facts->partition;
        job.request.tasks = entry.facts->tasks;
        job.request.time_limit = entry.facts->time_limit;
    });
}

Delivery ForeignJobs::way_to_file(JobKey key) const {
    const Watch* watch = guard_.find(key);
    if (watch == nullptr) return nullptr;
    const Entry& entry = entries_.at(key);
    if (!entry.facts || !entry.facts->script_here || !entry.facts->error_file.starts_with('/'))
        return nullptr;
    // The path is the user's choice, so never as root for want of knowing better.
    if (!entry.owner_seen && !entry.facts->owner) return nullptr;
    return deliver_to_file(services_, watch->job().owner, "/", entry.facts->error_file);
}

/// Through the scheduler, which also reaches a terminal. If it is down, or the job is ending, straight into
/// the job's file, which we may have learned of only in the meantime.
void ForeignJobs::deliver(JobKey key, const std::string& text, const Children::Done& done) {
    const auto entry = entries_.find(key);
    const bool running = entry != entries_.end() && !entry->second.idle_since;
    const auto command = running ? fill_in(entry->second.layout.notify,
                                           {{"id", entry->second.raw_id}, {"text", std::string(trim(text))}})
                                 : std::vector<std::string>{};
    ask_scheduler(services_, command,
                  [this, key, text, done, known = way_to_file(key)](const Result<std::string>& sent) {
                      const Delivery to_file = known ? known : way_to_file(key);
                      sent || !to_file ? done(sent) : to_file(text, done);
                  });
}

void ForeignJobs::on_written(JobKey key) {
    const auto entry = entries_.find(key);
    if (entry == entries_.end() || guard_.notifier().is_writing(key) ||
        !std::exchange(entry->second.cancel_wanted, false))
        return;
    const Job& job = guard_.find(key)->job();
    // Until the scheduler has told us, a raw id may be that of a whole array.
    const bool certain = entry->second.facts.has_value() || job.scheduler != Scheduler::slurm;
    const std::string text = fmt::format("jobwarden: {}", name_of(job.reason));
    ask_scheduler(services_,
                  fill_in(certain ? entry->second.layout.cancel : std::vector<std::string>{},
                          {{"id", job.id}, {"text", text}}),
                  [this, key, id = job.id](const Result<std::string>& answer) {
                      if (!answer)
                          log(Level::warning,
                              fmt::format("job {} is signalled directly: {}", id, answer.error().message()),
                              id);
                      if (Watch* watch = guard_.find(key)) watch->stop_answered(!answer);
                  });
}

void ForeignJobs::finish(JobKey key, const Result<JobFacts>& facts) {
    Entry& entry = entries_.at(key);
    if (Watch* watch = guard_.find(key)) {
        const Instant ended = entry.idle_since.value_or(now());
        Outcome outcome{.script_ended = now(), .ended = ended, .ended_wall = wall_now() - (now() - ended)};
        watch->amend([&](Job& job) {
            if (facts && !facts->running) apply_ending(*facts, job);
            outcome.exit = job.exit.value_or(
                Exit{.failure = facts ? "" : "how it ended is not known (" + facts.error().message() + ")"});
        });
        entry.unsaved = guard_.conclude(key, outcome);
    }
    if (!services_.save(*entry.unsaved)) return;
    log(Level::info, headline(*entry.unsaved), entry.unsaved->id);
    entries_.erase(key);
    on_ended(key);
}

}  // namespace jw
