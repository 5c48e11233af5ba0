#include "agent/loop/loop.hpp"

#include <systemd/sd-daemon.h>
#include <systemd/sd-event.h>

#include <new>

namespace jw {
namespace {

struct Source {
    explicit Source(Loop::Callback function) : callback(std::move(function)) {}
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    ~Source() { sd_event_source_disable_unref(source); }

    Loop::Callback callback;
    sd_event_source* source = nullptr;
};

template <typename... Details>
int call(sd_event_source* /*source*/, Details... /*details*/, void* data) {
    // A copy, since the callback may drop its own subscription.
    const Loop::Callback callback = static_cast<Source*>(data)->callback;
    callback();
    return 0;
}

Result<Loop::Subscription> checked(int status, std::shared_ptr<Source> source) {
    if (status < 0) return Error{"cannot add to the event loop", -status};
    return Loop::Subscription(std::move(source));
}

}  // namespace

Result<Loop> Loop::create() {
    sd_event* event = nullptr;
    if (const int status = sd_event_new(&event); status < 0)
        return Error{"cannot create the event loop", -status};
    Loop loop;
    loop.event_.reset(event, sd_event_unref);
    return loop;
}

Result<Loop::Subscription> Loop::on_io(int fd, std::uint32_t events, Callback callback) {
    const auto source = std::make_shared<Source>(std::move(callback));
    return checked(
        sd_event_add_io(event_.get(), &source->source, fd, events, call<int, std::uint32_t>, source.get()),
        source);
}

Result<Loop::Subscription> Loop::on_signal(int signal, Callback callback) {
    const auto source = std::make_shared<Source>(std::move(callback));
    return checked(sd_event_add_signal(event_.get(), &source->source, signal, call<const signalfd_siginfo*>,
                                       source.get()),
                   source);
}

Loop::Subscription Loop::after(Duration delay, Callback callback) {
    constexpr std::uint64_t accuracy_us = 1000;
    const auto source = std::make_shared<Source>(std::move(callback));
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC, &time);
    const Duration due =
        std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec) + std::max(delay, Duration{});
    const int status = sd_event_add_time(event_.get(), &source->source, CLOCK_MONOTONIC,
                                         static_cast<std::uint64_t>(due / 1us), accuracy_us,
                                         call<std::uint64_t>, source.get());
    if (status == -ENOMEM) throw std::bad_alloc();  // the only way to fail while the loop runs
    return source;
}

Result<> Loop::run() {
    sd_event_set_watchdog(event_.get(), 1);
    sd_notify(0, "READY=1");
    const int status = sd_event_loop(event_.get());
    sd_notify(0, "STOPPING=1");
    if (status < 0) return Error{"the event loop failed", -status};
    return {};
}

void Loop::quit() {
    sd_event_exit(event_.get(), 0);
}

}  // namespace jw
