#include "agent/sched/calendar.hpp"

#include <algorithm>

namespace jw {

bool fits(const Amounts& need, const Amounts& free) {
    for (std::size_t i = 0; i < need.size(); ++i) {
        if (need[i] > 0 && need[i] > free[i]) return false;
    }
    return true;
}

void Calendar::release(WallTime at, const Amounts& amounts) {
    if (at > steps_.back().from) steps_.push_back({at, steps_.back().free});
    for (std::size_t i = 0; i < amounts.size(); ++i) steps_.back().free[i] += amounts[i];
}

std::size_t Calendar::split_at(WallTime time) {
    auto at = std::ranges::lower_bound(steps_, time, {}, &Step::from);
    if (at == steps_.end() || at->from != time) at = steps_.insert(at, {time, std::prev(at)->free});
    return static_cast<std::size_t>(at - steps_.begin());
}

void Calendar::book(WallTime from, Duration length, const Amounts& amounts) {
    const WallTime until = end_of(from, length);
    const std::size_t first = split_at(from);
    const std::size_t last = until == never ? steps_.size() : split_at(until);
    steps_[first].dips = true;
    for (std::size_t step = first; step < last; ++step) {
        for (std::size_t i = 0; i < amounts.size(); ++i) steps_[step].free[i] -= amounts[i];
    }
    dips_.clear();
    for (std::size_t step = 0; step < steps_.size(); ++step) {
        if (steps_[step].dips) dips_.push_back(step);
    }
}

WallTime Calendar::free_until(std::size_t step, const Amounts& need) const {
    if (!fits(need, steps_[step].free)) return steps_[step].from;
    const auto short_of = [&](std::size_t dip) { return !fits(need, steps_[dip].free); };
    const auto dip = std::find_if(std::ranges::upper_bound(dips_, step), dips_.end(), short_of);
    return dip == dips_.end() ? never : steps_[*dip].from;
}

std::optional<WallTime> Calendar::earliest(const Amounts& need, Duration length) const {
    for (std::size_t step = 0; step < steps_.size(); ++step) {
        if (free_until(step, need) >= end_of(steps_[step].from, length)) return steps_[step].from;
    }
    return std::nullopt;
}

}  // namespace jw
