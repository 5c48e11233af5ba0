#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include <initializer_list>
#include <optional>

#include "agent/os/fd.hpp"

namespace jw {

std::optional<winsize> window_size(int fd);

/// Blocks `signals`, and returns a descriptor that is readable while one is pending.
Fd signal_descriptor(std::initializer_list<int> signals);

/// The next signal of such a descriptor, or 0.
int take_signal(const Fd& signals);
void unblock_signals();

/// While it lives, a terminal passes each key on at once, unechoed, Ctrl-C included. Anything else is left
/// alone.
class RawMode {
public:
    explicit RawMode(int fd);
    ~RawMode();
    RawMode(const RawMode&) = delete;
    RawMode& operator=(const RawMode&) = delete;

private:
    int fd_;
    std::optional<termios> saved_;
};

}  // namespace jw
