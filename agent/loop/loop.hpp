#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "agent/base/units.hpp"

struct sd_event;

namespace jw {

/// The daemon's one event loop, over sd-event. Nothing that can hang runs on it.
class Loop {
public:
    /// Dropping it ends the subscription, also from inside its own callback.
    using Subscription = std::shared_ptr<void>;
    using Callback = std::function<void()>;

    static Result<Loop> create();

    /// `events` are epoll's. An error or a hang-up calls back whatever they are.
    Result<Subscription> on_io(int fd, std::uint32_t events, Callback callback);

    /// The signal must be blocked in every thread.
    Result<Subscription> on_signal(int signal, Callback callback);

    /// Calls back once.
    [[nodiscard]] Subscription after(Duration delay, Callback callback);

    /// Until quit(). Tells systemd, if it is there, that we are ready, and feeds its watchdog.
    Result<> run();
    void quit();

private:
    std::shared_ptr<sd_event> event_;
};

}  // namespace jw
