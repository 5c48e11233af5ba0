#include "agent/policy/ladder.hpp"

namespace jw {

std::optional<Rung> Ladder::climb(Rung action, const Schedule& schedule, const Charge& charge,
                                  Duration elapsed) {
    if (reached_ >= Rung::warn) since_warning_ += elapsed;
    if (reached_ == Rung::kill) return {};

    Rung next = Rung::kill;
    bool due = charge.kill_age >= schedule.kill_after;
    if (reached_ == Rung::observe) {
        next = Rung::warn;
        due = charge.age >= schedule.warn_after;
    } else if (reached_ == Rung::warn && charge.can_throttle) {
        next = Rung::throttle;
        due = charge.age >= schedule.throttle_after;
    }
    const bool allowed = action == Rung::observe || next <= action;
    if (!due || !allowed || (next > Rung::warn && since_warning_ < schedule.warn_grace)) return {};
    return reached_ = next;
}

}  // namespace jw
