#pragma once

#include <optional>

#include "agent/model/settings.hpp"

namespace jw {

/// How far an offence has come.
struct Charge {
    std::optional<Duration> age{};       // present while the offence stands
    std::optional<Duration> kill_age{};  // present while it is grave enough to kill for
    bool can_throttle = true;
};

/// Takes one offence up the rungs: in order, at most one a tick, and none past `action`.
class Ladder {
public:
    explicit Ladder(Rung reached = Rung::observe) : reached_(reached) {}

    /// The rung that is due on this tick, if any. Under "observe" it is the one that would be.
    std::optional<Rung> climb(Rung action, const Schedule& schedule, const Charge& charge, Duration elapsed);

    [[nodiscard]] Rung reached() const { return reached_; }

private:
    Rung reached_;
    Duration since_warning_{};
};

}  // namespace jw
