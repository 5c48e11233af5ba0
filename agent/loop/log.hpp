#pragma once

#include <string_view>

namespace jw {

enum class Level { error = 3, warning = 4, info = 6 };  // syslog's

/// One line, to the journal and to standard error; to the journal alone if that is where standard error goes.
/// With a job, `journalctl JOBWARDEN_JOB=7` finds it.
void log(Level level, std::string_view message, std::string_view job = {});

}  // namespace jw
