#include "agent/ctl/voice.hpp"

#include <cerrno>

#include "agent/os/files.hpp"

namespace jw {

std::string_view program_name() {
    return program_invocation_short_name;
}

void inform(std::string_view text) {
    best_effort(write_all(STDERR_FILENO, "", fmt::format("{}: {}\n", program_name(), text)));
}

void warn(std::string_view text) {
    inform(fmt::format("warning: {}", text));
}

void complain(const Error& error) {
    inform(error.message());
}

Result<> print(std::string_view text) {
    auto printed = write_all(STDOUT_FILENO, "the output", text);
    return !printed && printed.error().code == EPIPE ? Result<>{} : printed;
}

}  // namespace jw
