#include "agent/model/evidence.hpp"

#include <csignal>

namespace jw {

bool is_crash(int signal) {
    return contains(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS}, signal);
}

bool Death::is_routine() const {
    return sender ? sender->in_job && !is_crash(signal) : signal == SIGPIPE;
}

}  // namespace jw
