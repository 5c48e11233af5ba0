#pragma once

#include <string_view>
#include <vector>

#include "agent/base/units.hpp"
#include "agent/model/terms.hpp"

namespace jw {

struct LoggedJob {
    Duration submitted{};
    Duration run_time{};  // at most the limit
    Duration limit{};
    int cpus = 0;
    Uid user = 0;
    Gid group = 0;
};

/// A log in the Standard Workload Format, in order of submission. A job's width is the processors that it
/// asked for, or else those that it got. One with no width or no run time is dropped; one with no limit has
/// its run time for one. `file` names the text in messages.
Result<std::vector<LoggedJob>> parse_swf(std::string_view text, std::string_view file);

}  // namespace jw
