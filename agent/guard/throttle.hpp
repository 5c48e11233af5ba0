#pragma once

#include <memory>

#include "agent/confine/enclosure.hpp"

namespace jw {

/// A restraint that lasts as long as this object, and never longer than the daemon: a helper process waits on
/// a pipe from us, and undoes it if we die.
class Throttle {
public:
    static Result<std::unique_ptr<Throttle>> impose(const std::string& helper, Enclosure& enclosure,
                                                    const Restraint& restraint);
    ~Throttle();
    Throttle(const Throttle&) = delete;
    Throttle& operator=(const Throttle&) = delete;

    Result<> renew() { return enclosure_.apply(restraint_); }

private:
    Throttle(Enclosure& enclosure, Restraint restraint, Fd lifeline)
        : enclosure_(enclosure), restraint_(std::move(restraint)), lifeline_(std::move(lifeline)) {}

    Enclosure& enclosure_;
    Restraint restraint_;
    Fd lifeline_;
};

}  // namespace jw
