#pragma once
// The forms in which Slurm's users write values.

#include <string_view>
#include <vector>

#include "agent/model/request.hpp"

namespace jw {

/// A whole number from `least` up; `of` names what it counts.
Result<int> parse_count(std::string_view text, std::string_view of, int least = 1);

/// MIN, MIN:SEC, H:MIN:SEC, D-H, D-H:MIN or D-H:MIN:SEC, rounded up to minutes as Slurm does; or a duration
/// with a unit, taken exactly. Zero is unlimited.
Result<Duration> parse_time_limit(std::string_view text);

/// A size, rounded up to MiB; without a unit, in MiB.
Result<Bytes> parse_memory_request(std::string_view text);

/// "now+90", "now+2hours", "16:00", "4pm", "midnight", "tomorrow", "2026-03-01T14:05", in local time.
Result<WallTime> parse_begin(std::string_view text, WallTime now);

/// "USR1", "SIGUSR1" or "10".
Result<int> parse_signal(std::string_view text);

/// "[B:]SIGNAL[@SECONDS]".
Result<SignalOrder> parse_signal_order(std::string_view text);

/// "gpu:k80:2,mic". With `name`, the first part is left out: "k80:2".
Result<std::vector<Amount>> parse_amounts(std::string_view text, std::string_view name = {});

/// "afterok:1:2,singleton", or with ? between them.
Result<std::vector<Dependency>> parse_dependencies(std::string_view text);

Result<std::vector<MailType>> parse_mail_types(std::string_view text);

struct ArraySpec {
    std::string tasks{};
    int limit = 0;
};
/// "1-100:2%5".
Result<ArraySpec> parse_array(std::string_view text);

/// Each name of "n[01-03,7],login". It refuses a list of more than 100,000.
Result<std::vector<std::string>> expand_hosts(std::string_view list);

}  // namespace jw
