#include "agent/os/terminal.hpp"

#include <sys/signalfd.h>

#include <csignal>

namespace jw {

std::optional<winsize> window_size(int fd) {
    winsize size{};
    if (::ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return std::nullopt;
    return size;
}

Fd signal_descriptor(std::initializer_list<int> signals) {
    sigset_t set{};
    ::sigemptyset(&set);
    for (const int signal : signals) ::sigaddset(&set, signal);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    return Fd(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
}

void unblock_signals() {
    sigset_t none{};
    ::sigemptyset(&none);
    ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

int take_signal(const Fd& signals) {
    signalfd_siginfo signal{};
    return ::read(signals.get(), &signal, sizeof signal) > 0 ? static_cast<int>(signal.ssi_signo) : 0;
}

RawMode::RawMode(int fd) : fd_(fd) {
    termios mode{};
    if (::tcgetattr(fd, &mode) != 0) return;
    saved_ = mode;
    ::cfmakeraw(&mode);
    ::tcsetattr(fd, TCSADRAIN, &mode);
}

RawMode::~RawMode() {
    if (saved_) ::tcsetattr(fd_, TCSADRAIN, &*saved_);
}

}  // namespace jw
