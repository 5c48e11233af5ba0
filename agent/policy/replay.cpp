#include "agent/policy/replay.hpp"
#include "agent/policy/overrides.hpp"

namespace jw {

void Replay::feed(const Clip& clip) {
    Case& replayed = cases_[clip.job.key];
    replayed.result.job = clip.job;
    const Policy policy = policy_for(settings_, clip.job);
    const auto judge = [&](const Sample& sample) {
        replayed.until += sample.elapsed;
        if (replayed.killed) return;
        for (const Step& step :
             replayed.judge.step(policy, clip.job.allocation, sample, replayed.until).steps) {
            replayed.result.steps.push_back(step);
            replayed.killed |= step.rung == Rung::kill && !step.observed;
        }
    };
    // A requeued job starts again from nothing.
    if (clip.from + 1s < replayed.until) replayed = {.result = replayed.result};
    // What lies between two clips was not recorded, and is unknown.
    if (clip.from > replayed.until + 1s) judge({.elapsed = clip.from - replayed.until});
    replayed.until = clip.from;
    for (const Sample& sample : clip.samples) {
        judge(sample);
        replayed.result.recorded += sample.elapsed;
    }
}

std::vector<Replayed> Replay::results() const {
    std::vector<Replayed> all;
    all.reserve(cases_.size());
    for (const auto& [key, replayed] : cases_) all.push_back(replayed.result);
    return all;
}

}  // namespace jw
