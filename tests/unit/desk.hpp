#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/base/text.hpp"
#include "agent/config/config.hpp"
#include "agent/sched/admission.hpp"
#include "agent/sched/queue.hpp"
#include "agent/script/options.hpp"
#include "agent/script/submission.hpp"
#include "tests/support/process.hpp"
#include "topology/discover.hpp"

namespace jw {

inline const Owner ann{
    .uid = 1001, .gid = 2001, .name = "ann", .group_names = {"chemistry"}, .looked_up = true};
inline const Owner bo{.uid = 1002, .gid = 2002, .name = "bo", .group_names = {"physics"}, .looked_up = true};
inline const Owner cy{
    .uid = 1003, .gid = 2003, .name = "cy", .group_names = {"linguistics"}, .looked_up = true};

using test::must;

/// The scheduler with a clock and a store of its own, driven as the daemon drives it. Jobs are given as
/// sbatch's options, or bsub's after "bsub".
class Desk {
public:
    Desk(const std::string& shape, const std::string& toml = "") : Desk(must(load_topology(shape)), toml) {}
    Desk(Topology machine, const std::string& toml)
        : topology(std::move(machine)), settings(must(parse_settings(toml, "test")).settings) {
        restart();
    }

    /// Builds the queue anew from what is stored.
    void restart() {
        queue = std::make_unique<Queue>(topology, settings.scheduler);
        for (const auto& [who, past] : usage) queue->add(past);
        for (const auto& [id, job] : jobs) {
            if (!job.has_ended()) add(job);
        }
    }

    Result<std::string> try_submit(const std::string& options, const Owner& owner = ann) {
        Wishes wishes{.now = now};
        const std::vector<Word> words = must(split_directive(options, ""));
        wishes.interactive = options.starts_with("srun");
        JW_TRY(options.starts_with("bsub") ? read_lsf_options(std::span(words).subspan(1), wishes)
               : wishes.interactive        ? read_options(std::span(words).subspan(1), Front::step, wishes)
                                           : read_options(words, Front::batch, wishes));
        Job job{.key = JobKey{submitted_ + 1}, .owner = owner, .submitted = now};
        job.request =
            JW_TRY(admit(JW_TRY(request_of(wishes)), owner, settings.scheduler, queue->inventory())).request;
        job.queued.held = wishes.hold;
        if (wishes.array)
            job.array = {static_cast<int>(must(Indices::parse(job.request.array)).size()), job.request.array};
        JW_TRY(queue->check_room(job));
        ++submitted_;
        add(jobs[job.ref()] = job);
        return job.ref().str();
    }

    std::string submit(const std::string& options, const Owner& owner = ann) {
        std::string id = must(try_submit(options, owner));
        pass();
        return id;
    }

    std::string refusal(const std::string& options, const Owner& owner = ann) {
        const auto id = try_submit(options, owner);
        return id ? "accepted" : id.error().message();
    }

    Decisions pass() {
        Decisions decisions = queue->pass(now, topology.cpus);
        for (const Grant& grant : decisions.grants) {
            if (!jobs.contains(grant.job)) split_off(grant.job);
            grant.apply_to(jobs.at(grant.job), now);
            queue->note(grant.job, Progress::started);
        }
        for (const auto& [ref, since] : decisions.reserving_since)
            jobs.at(ref).queued.reserving_since = since;
        for (const JobRef ref : decisions.doomed) close(ref, JobState::cancelled);
        return decisions;
    }

    void close(JobRef ref, JobState state) {
        Job& job = jobs.at(ref);
        job.close(state, Reason::none, now);
        const PastUsage past = queue->charge(job, now);
        if (job.started) queue->add(usage[{past.account, past.uid}] = past);
        queue->remove(ref);
        queue->note(ref, progress_of(job));
    }

    void finish(const std::string& id, Duration after = 0s, JobState state = JobState::completed) {
        now += after;
        close(JobRef::parse(id).value(), state);
        pass();
    }

    Job& job(const std::string& id) { return jobs.at(JobRef::parse(id).value()); }
    Standing standing(const std::string& id) {
        return queue->explain(JobRef::parse(id).value(), now).value();
    }

    /// "running", an ended state, or why it waits.
    std::string state(const std::string& id) {
        return std::string(job(id).state == JobState::pending ? name_of(standing(id).reason)
                                                              : name_of(job(id).state));
    }

    void add(const Job& job) {
        queue->add(job, [this](JobRef other) { return progress_of(jobs.at(other)); });
    }

    Topology topology;
    Settings settings;
    WallTime now{10'000 * 24h};
    std::map<JobRef, Job> jobs;
    std::map<std::pair<std::string, Uid>, PastUsage> usage;
    std::unique_ptr<Queue> queue;

private:
    void split_off(JobRef task) {
        Job& array = jobs.at({task.job});
        Indices waiting = must(Indices::parse(array.array->waiting));
        waiting.erase(task.task);
        array.array->waiting = waiting.str();
        Job& record = jobs[task] = array;
        record.array.reset();
        record.task = task;
    }

    std::uint64_t submitted_ = 0;
};

}  // namespace jw
