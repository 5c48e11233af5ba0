#include "agent/policy/memory.hpp"

#include <algorithm>

namespace jw {
namespace {

constexpr int readings_to_convict = 2;
constexpr Duration readings_too_far_apart = 30s;  // three times the longest tick

/// A job that hovers at the warning's threshold is warned once, not on every crossing.
constexpr double rearm_share = 0.8;

}  // namespace

void MemoryRule::step(const MemoryPolicy& policy, std::optional<Bytes> limit, const Sample& sample,
                      Duration run_time, Decision& decision) {
    if (action_ != policy.action) *this = {};
    action_ = policy.action;
    hold_left_ -= std::min(hold_left_, sample.elapsed);
    decision.hold_memory = hold_left_ > 0s;
    since_reading_ += sample.elapsed;
    if (!limit || !sample.memory) return;

    count(policy, *limit, *sample.memory);
    const bool observing = policy.action == Rung::observe;
    const auto reach = [&](Rung rung) {
        if (reached_ >= rung) return;
        reached_ = rung;
        if (rung == Rung::throttle) hold_left_ = policy.throttle_for;
        decision.steps.push_back({rung, Reason::memory_limit, run_time, observing});
    };
    decision.suspect_memory = readings_near_ > 0;
    decision.memory_overuse = readings_over_ >= readings_to_convict;
    if (readings_near_ >= readings_to_convict) reach(Rung::warn);
    if (decision.memory_overuse) reach(observing ? Rung::kill : policy.action);
    decision.hold_memory = hold_left_ > 0s;
}

void MemoryRule::count(const MemoryPolicy& policy, Bytes limit, Bytes reading) {
    if (since_reading_ > readings_too_far_apart) readings_near_ = readings_over_ = 0;
    since_reading_ = 0s;
    const Bytes near = limit * policy.warn_at;
    readings_near_ = reading >= near ? std::min(readings_near_ + 1, readings_to_convict) : 0;
    readings_over_ = reading > limit ? std::min(readings_over_ + 1, readings_to_convict) : 0;
    if (reading < near * rearm_share && reached_ < Rung::kill) {
        reached_ = Rung::observe;
        hold_left_ = 0s;
    }
}

}  // namespace jw
