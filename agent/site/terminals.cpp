#include "agent/site/terminals.hpp"

#include <sys/stat.h>

#include "agent/base/text.hpp"
#include "agent/explain/layout.hpp"
#include "agent/os/files.hpp"

namespace jw {

void tell_terminals(Uid user, std::string_view text) {
    const auto terminals = Directory::open("/dev/pts");
    if (!terminals) return;
    // A terminal in raw mode does not add the carriage returns.
    const std::string message = replace_all("\n" + wrap(text, "jobwarden: "), "\n", "\r\n");
    for (const std::string& name : terminals->list().value_or({})) {
        struct stat info{};
        const auto is_theirs = [&](int status) { return status == 0 && info.st_uid == user; };
        if (!parse_number<int>(name) || !is_theirs(::fstatat(terminals->fd(), name.c_str(), &info, 0)))
            continue;
        const Fd terminal = terminals->open_file(name, O_WRONLY | O_NONBLOCK).value_or({});
        if (is_theirs(::fstat(terminal.get(), &info))) best_effort(write_all(terminal.get(), name, message));
    }
}

}  // namespace jw
