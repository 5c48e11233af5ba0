#pragma once

#include <deque>
#include <optional>

#include "agent/model/evidence.hpp"

namespace jw {

/// A stretch of time in which one measure stays above its limit, on average.
///
/// It opens on the first tick above the limit and keeps a sliding window from there on. It ages while the
/// window's mean is above the limit and closes once the mean has been below it for a few ticks, so a quiet
/// second does not reset it and a burst does not sustain it.
class Episode {
public:
    /// `value` is absent on a tick that measured nothing.
    void step(const Sample& sample, std::optional<double> value, double limit, Duration window);

    /// Opens it with no history, for a job that was offending when the daemon stopped.
    void reopen() { open_ = true; }

    [[nodiscard]] bool open() const { return open_; }
    [[nodiscard]] Duration age() const { return age_; }

    /// Both the mean and this very tick are above the limit. Nothing is done to a job otherwise.
    [[nodiscard]] bool standing() const { return standing_; }

    [[nodiscard]] std::optional<Duration> standing_age() const {
        return standing_ ? std::optional(age_) : std::nullopt;
    }

    /// More than half of the window was above the limit: the mean is not the work of one huge burst.
    [[nodiscard]] bool steady() const { return above_ * 2 > length_; }

    [[nodiscard]] double mean() const { return length_ > 0s ? weighted_sum_ / to_seconds(length_) : 0; }

    /// The window's CPU figures, for a job that has run for `run_time`.
    [[nodiscard]] CpuEvidence evidence(Duration run_time) const;

private:
    struct Tick {
        Duration elapsed;
        double value;
        bool above;
        CpuSample cpu;
    };

    void push(const Tick& tick, Duration window);
    void tally(const Tick& tick, int sign);

    std::deque<Tick> ticks_;
    Duration length_{};
    Duration above_{};
    double weighted_sum_ = 0;
    Duration age_{};
    Duration unknown_for_{};
    int ticks_below_ = 0;
    bool open_ = false;
    bool standing_ = false;
};

}  // namespace jw
