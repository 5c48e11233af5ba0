#include "agent/policy/episode.hpp"

#include <algorithm>

#include "agent/model/usage.hpp"

namespace jw {
namespace {

constexpr int ticks_to_close = 3;
constexpr std::size_t least_ticks_in_window = 5;

}  // namespace

void Episode::step(const Sample& sample, std::optional<double> value, double limit, Duration window) {
    standing_ = false;
    if (!value) {
        // Unknown time counts for nothing, and after a window of it the past says nothing either.
        unknown_for_ += sample.elapsed;
        if (open_ && unknown_for_ > std::max<Duration>(window, 10s)) *this = {};
        return;
    }
    unknown_for_ = 0s;
    const bool above = *value > limit;
    if (!open_ && !above) return;

    // Nobody knows when in its first tick the episode began, so that tick adds no age.
    const bool first = ticks_.empty();
    open_ = true;
    push({sample.elapsed, *value, above, sample.cpu.value_or(CpuSample{})}, window);
    if (mean() > limit) {
        ticks_below_ = 0;
        standing_ = above;
        if (!first) age_ += sample.elapsed;
    } else if (++ticks_below_ >= ticks_to_close) {
        *this = {};
    }
}

void Episode::push(const Tick& tick, Duration window) {
    ticks_.push_back(tick);
    tally(tick, +1);
    while (ticks_.size() > least_ticks_in_window && length_ - ticks_.front().elapsed >= window) {
        tally(ticks_.front(), -1);
        ticks_.pop_front();
    }
}

void Episode::tally(const Tick& tick, int sign) {
    length_ += sign * tick.elapsed;
    if (tick.above) above_ += sign * tick.elapsed;
    weighted_sum_ += sign * tick.value * to_seconds(tick.elapsed);
}

CpuEvidence Episode::evidence(Duration run_time) const {
    // The first tick is mostly ramp-up, and would understate what the job went on to do.
    Span sum;
    for (std::size_t i = ticks_.size() > 1 ? 1 : 0; i < ticks_.size(); ++i) {
        sum.add(Span::of({.elapsed = ticks_[i].elapsed, .cpu = ticks_[i].cpu}));
    }
    return {.since = std::max(run_time - age_, Duration{}),
            .lasted = age_,
            .use = sum.use().value_or(0),
            .demand = sum.demand(),
            .busy = sum.busy(),
            .busy_cpus = ticks_.empty() ? 0 : ticks_.back().cpu.busy_cpus};
}

}  // namespace jw
