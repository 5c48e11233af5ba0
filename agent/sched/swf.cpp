#include "agent/sched/swf.hpp"

#include <algorithm>
#include <cmath>

#include "agent/base/text.hpp"

namespace jw {
namespace {

enum Field : std::size_t {
    submitted = 1,
    run_time = 3,
    allocated = 4,
    requested = 7,
    limit = 8,
    user = 11,
    group = 12,
    count = 18
};

/// Of any field that is read: about 30 years, in seconds.
constexpr double largest = 1e9;

Result<std::optional<LoggedJob>> parse_line(std::string_view line) {
    const auto words = split(line, " \t");
    if (words.size() != count) return fail("a job has {} fields, and this has {}", +count, words.size());
    std::array<double, count> fields{};
    for (const Field field : {submitted, run_time, allocated, requested, limit, user, group}) {
        const auto number = parse_number<double>(words[field]);
        if (!number || !(std::abs(*number) <= (field == submitted ? 4 * largest : largest)))
            return fail("field {} is {}, which is not a number in range", field + 1, quote(words[field]));
        fields.at(field) = std::max(*number, 0.0);
    }
    const double ran = fields[limit] > 0 ? std::min(fields[run_time], fields[limit]) : fields[run_time];
    const LoggedJob job{from_seconds(fields[submitted]),
                        from_seconds(ran),
                        from_seconds(std::max(fields[limit], ran)),
                        static_cast<int>(fields[requested] > 0 ? fields[requested] : fields[allocated]),
                        static_cast<Uid>(fields[user]),
                        static_cast<Gid>(fields[group])};
    return job.cpus > 0 && job.run_time > 0s ? std::optional(job) : std::nullopt;
}

}  // namespace

Result<std::vector<LoggedJob>> parse_swf(std::string_view text, std::string_view file) {
    if (text.starts_with("\x1f\x8b"))
        return fail("{} is compressed", file).with_hint("unpack it with gunzip");
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    std::vector<LoggedJob> jobs;
    for (const std::string_view line : split(text, "\r\n")) {
        if (trim(line).empty() || trim(line).starts_with(';')) continue;
        const auto job = parse_line(line);
        if (!job)
            return fail("{}:{}: {}", file, 1 + std::count(text.data(), line.data(), '\n'), job.error().what);
        if (*job) jobs.push_back(**job);
    }
    if (jobs.empty()) return fail("{} has no job with a width and a run time", file);
    std::ranges::stable_sort(jobs, {}, &LoggedJob::submitted);
    return jobs;
}

}  // namespace jw
