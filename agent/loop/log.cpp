#include "agent/loop/log.hpp"

#include <sys/stat.h>
#include <sys/uio.h>
#include <systemd/sd-journal.h>

#include "agent/os/files.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

bool stderr_is_journal() {
    struct stat stream{};
    return ::fstat(STDERR_FILENO, &stream) == 0 &&
           environment_variable("JOURNAL_STREAM") == fmt::format("{}:{}", stream.st_dev, stream.st_ino);
}

}  // namespace

void log(Level level, std::string_view message, std::string_view job) {
    std::vector<std::string> fields{fmt::format("MESSAGE={}", message),
                                    fmt::format("PRIORITY={}", static_cast<int>(level)),
                                    "SYSLOG_IDENTIFIER=jobwarden"};
    if (!job.empty()) fields.push_back(fmt::format("JOBWARDEN_JOB={}", job));
    std::vector<iovec> parts;
    parts.reserve(fields.size());
    for (std::string& field : fields) parts.push_back({field.data(), field.size()});
    (sd_journal_sendv)(parts.data(), static_cast<int>(parts.size()));

    static const bool journal_only = stderr_is_journal();
    if (journal_only) return;
    const std::string_view label = level == Level::info      ? ""
                                   : level == Level::warning ? "warning: "
                                                             : "error: ";
    best_effort(write_all(STDERR_FILENO, "",
                          fmt::format("{} {}{}\n", format_local_time(wall_now()), label, message)));
}

}  // namespace jw
