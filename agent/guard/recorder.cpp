#include "agent/guard/recorder.hpp"

#include <unistd.h>

#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

/// Longer clips pack better; a crash loses up to one clip of each job.
constexpr std::size_t samples_in_clip = 300;

}  // namespace

Result<Recording*> Recorder::recording() {
    if (!recording_) recording_ = JW_TRY(Recording::open(path_, Database::Access::write));
    return &*recording_;
}

void Recorder::check(const Result<>& outcome) {
    if (!outcome && !failing_)
        log(Level::warning, "the flight recorder is losing samples: " + outcome.error().message());
    failing_ = !outcome;
}

void Recorder::add(const Job& job, const Sample& sample) {
    if (!settings_.enabled) return;
    // Another scheduler tells us a job's allocation some ticks in, and a clip has only one.
    const auto open = open_.find(job.key);
    if (open != open_.end() && open->second.job.allocation.cpus != job.allocation.cpus) finish(job.key);
    Clip& clip = open_[job.key];
    if (clip.samples.empty()) clip.from = job.run_time - sample.elapsed;
    // One of our own jobs never changes while it runs.
    if (clip.samples.empty() || job.scheduler != Scheduler::jobwarden) clip.job = RecordedJob::of(job);
    clip.samples.push_back(sample);
    if (clip.samples.size() == samples_in_clip) finish(job.key);
}

void Recorder::finish(JobKey job) {
    const auto clip = open_.extract(job);
    if (!clip) return;
    const auto file = recording();
    check(file ? (*file)->append(clip.mapped(), wall_now()) : file.error());
}

Result<std::string> Recorder::flush() {
    while (!open_.empty()) finish(open_.begin()->first);
    if (::access(path_.c_str(), F_OK) == 0) return path_;
    return fail("nothing has been recorded")
        .with_hint(settings_.enabled ? "no job has run for a whole tick yet" : "recorder.enabled is false");
}

void Recorder::trim() {
    if (!recording_ && ::access(path_.c_str(), F_OK) != 0) return;
    const auto file = recording();
    check(file ? (*file)->trim(settings_, wall_now()) : file.error());
}

}  // namespace jw
