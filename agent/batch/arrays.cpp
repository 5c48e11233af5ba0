#include "agent/batch/arrays.hpp"

#include "agent/os/system.hpp"

namespace jw {

Indices indices(const std::string& list) {
    return Indices::parse(list).value_or({});
}

void count_ending(Job& array, const Job& task) {
    ArrayState& tasks = array.array.value();
    ++(task.state == JobState::completed   ? tasks.completed
       : task.state == JobState::cancelled ? tasks.cancelled
                                           : tasks.failed);
    if (tasks.failed > 0 && tasks.first_failed.empty()) tasks.first_failed = task.id;
}

void close_if_done(Job& array) {
    const ArrayState& tasks = array.array.value();
    if (tasks.ended() < tasks.size) return;
    const JobState state = tasks.failed > 0      ? JobState::failed
                           : tasks.cancelled > 0 ? JobState::cancelled
                                                 : JobState::completed;
    array.close(state, state == JobState::cancelled ? Reason::cancelled : Reason::none, wall_now());
}

Result<const Finder::Array*> Finder::read(JobKey key) {
    if (const auto known = arrays_.find(key); known != arrays_.end()) return &known->second;
    std::optional<Job> job = JW_TRY(store_->find_own({key}));
    Array& array = arrays_[key];
    if (!job || !job->array) return &array;
    const ArrayState tasks = std::exchange(job->array, std::nullopt).value();
    array = {*job, indices(tasks.waiting), indices(tasks.dropped), job->ended.value_or(wall_now())};
    Job& task = array.pattern;
    task.key = JobKey::none;
    task.state = JobState::pending;
    task.launch_size = {};
    task.started = task.ended = std::nullopt;
    return &array;
}

Result<std::optional<Job>> Finder::find(JobRef ref) {
    std::optional<Job> job = JW_TRY(store_->find_own(ref));
    if (job || ref.task < 0) return job;
    const Array& array = *JW_TRY(read(ref.job));
    const bool dropped = array.dropped.contains(ref.task);
    if (!dropped && !array.waiting.contains(ref.task)) return job;
    Job& task = job.emplace(array.pattern);
    task.task = ref;
    task.id = ref.str();
    if (dropped) task.close(JobState::cancelled, Reason::cancelled, array.dropped_at);
    return job;
}

Result<std::optional<Job>> Finder::find(const std::string& id) {
    std::optional<Job> latest = JW_TRY(store_->find(id));
    const auto ref = JobRef::parse(id);
    if (!ref || (latest && latest->scheduler == Scheduler::jobwarden)) return latest;
    std::optional<Job> own = JW_TRY(find(*ref));
    return own && (!latest || !own->has_ended()) ? own : latest;
}

}  // namespace jw
