#include "agent/script/forms.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ctime>

#include "agent/base/indices.hpp"
#include "agent/base/text.hpp"

namespace jw {
namespace {

constexpr Duration longest = 3650 * 24h;

std::optional<Duration> parse_slurm_time(std::string_view text) {
    const auto dash = text.find('-');
    const bool has_days = dash != std::string_view::npos;
    const std::string_view clock = has_days ? text.substr(dash + 1) : text;
    const auto fields = split(clock, ":");
    const auto days = parse_number<std::int16_t>(has_days ? text.substr(0, dash) : "0");
    if (!days || fields.size() > 3 || std::ssize(fields) != std::ranges::count(clock, ':') + 1) return {};

    Duration total = *days * 24h;
    std::chrono::seconds unit = has_days || fields.size() == 3 ? 1h : 1min;
    for (const std::string_view field : fields) {
        const auto count = parse_number<std::uint32_t>(field);
        if (!count || *count * unit > longest / 1s * 1s) return {};
        total += *count * unit;
        unit /= 60;
    }
    return std::chrono::ceil<std::chrono::minutes>(total);
}

std::optional<Duration> parse_offset(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, std::chrono::seconds>, 5> units{
        {{"seconds", 1s}, {"minutes", 1min}, {"hours", 1h}, {"days", 24h}, {"weeks", 7 * 24h}}};
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    const auto count = parse_number<int>(digits);
    const auto* unit = std::ranges::find_if(
        units, [&](const auto& u) { return u.first.starts_with(trim(text.substr(digits.size()))); });
    if (!count || unit == units.end() || *count * unit->second > longest / 1s * 1s) return std::nullopt;
    return *count * unit->second;
}

std::optional<WallTime> parse_calendar_time(std::string text, WallTime now) {
    for (const auto& [word, hour] : {std::pair{"midnight", "0:00"},
                                     {"elevenses", "11:00"},
                                     {"noon", "12:00"},
                                     {"fika", "15:00"},
                                     {"teatime", "16:00"}})
        text = text == word ? hour : text;
    const std::time_t seconds = now.time_since_epoch() / 1s;
    std::tm today{};
    ::localtime_r(&seconds, &today);
    today.tm_hour = today.tm_min = today.tm_sec = 0;
    today.tm_isdst = -1;
    for (const char* format :
         {"today", "tomorrow", "%Y-%m-%dt%H:%M:%S", "%Y-%m-%dt%H:%M", "%Y-%m-%d", "%m/%d/%y-%H:%M",
          "%m/%d/%y", "%m/%d", "%H:%M:%S", "%H:%M", "%I:%M%p", "%I%p"}) {
        std::tm time = today;
        const char* rest = ::strptime(text.c_str(), format, &time);
        if (rest == nullptr || *rest != '\0' || time.tm_year < 70 || time.tm_year > 260) continue;
        std::tm next_day = time;
        ++next_day.tm_mday;
        const WallTime at{std::mktime(&time) * 1s};
        const bool only_a_time = format[1] == 'H' || format[1] == 'I';
        return text == "tomorrow" || (only_a_time && at < now) ? WallTime{std::mktime(&next_day) * 1s} : at;
    }
    return std::nullopt;
}

/// "2", or "24G" in MiB.
std::optional<std::int64_t> parse_quantity(std::string_view text) {
    if (const auto count = parse_number<std::uint32_t>(text)) return *count;
    const auto size = parse_memory_request(text);
    return size ? std::optional(static_cast<std::int64_t>(size->count >> 20U)) : std::nullopt;
}

Result<> expand_host(const std::string& pattern, std::vector<std::string>& names) {
    const auto open = pattern.find('[');
    const auto close = pattern.find(']');
    if (names.size() >= 100'000 || pattern.size() > 1000) return fail("the list of nodes is too long");
    if (open == std::string::npos) {
        names.push_back(pattern);
        return {};
    }
    const Error malformed = fail("{} is not a list of nodes", quote(pattern));
    if (close == std::string::npos || close < open) return malformed;
    const auto ranges = split(std::string_view(pattern).substr(open + 1, close - open - 1), ",");
    for (const std::string_view range : ranges) {
        const std::string_view first = range.substr(0, range.find('-'));
        const auto from = parse_number<std::uint32_t>(first);
        const auto to = first == range ? from : parse_number<std::uint32_t>(range.substr(first.size() + 1));
        if (!from || !to || *to < *from) return malformed;
        for (std::uint64_t n = *from; n <= *to; ++n)
            JW_TRY(expand_host(fmt::format("{}{:0{}}{}", pattern.substr(0, open), n, first.size(),
                                           pattern.substr(close + 1)),
                               names));
    }
    return ranges.empty() ? malformed : Result<>{};
}

}  // namespace

Result<int> parse_count(std::string_view text, std::string_view of, int least) {
    const auto count = parse_number<int>(text);
    if (count && *count >= least && *count <= Indices::most) return *count;
    return fail("{} is not a number of {}", quote(text), of)
        .with_hint(fmt::format("write a whole number from {} up", least));
}

Result<Duration> parse_time_limit(std::string_view text) {
    if (contains(std::array{"unlimited", "infinite", "-1"}, lower_case(text))) return Duration{};
    auto limit = parse_slurm_time(text);
    if (!limit) limit = parse_duration(text).maybe();
    if (limit) return *limit;
    return fail("{} is not a time limit", quote(text))
        .with_hint("write minutes, HOURS:MIN:SEC, DAYS-HOURS, or a duration such as 90s");
}

Result<Bytes> parse_memory_request(std::string_view text) {
    if (const auto count = parse_number<std::uint32_t>(text)) return mib(*count);
    const Bytes size = JW_TRY(parse_size(text));
    return mib((size.count + mib(1).count - 1) >> 20U);
}

Result<WallTime> parse_begin(std::string_view text, WallTime now) {
    const std::string word = lower_case(text);
    if (word == "now") return now;
    if (const auto offset = word.starts_with("now+") ? parse_offset(word.substr(4)) : std::nullopt)
        return now + *offset;
    if (const auto time = parse_calendar_time(word, now)) return *time;
    return fail("{} is not a time to begin", quote(text))
        .with_hint("write one such as now+2hours, 16:00 or 2030-03-01T14:05");
}

Result<int> parse_signal(std::string_view text) {
    const std::string name = upper_case(text);
    for (int signal = 1; signal <= 64; ++signal) {
        const char* known = ::sigabbrev_np(signal);
        if (name == std::to_string(signal) ||
            (known != nullptr && (name == known || name == std::string("SIG") + known)))
            return signal;
    }
    return fail("there is no signal {}", quote(text)).with_hint("write one such as USR1 or TERM");
}

Result<SignalOrder> parse_signal_order(std::string_view text) {
    SignalOrder order{.before_limit = 60s};
    if (const auto colon = text.find(':'); colon != std::string_view::npos) {
        const std::string flags = upper_case(text.substr(0, colon));
        if (flags.find_first_not_of("BR") != std::string::npos)
            return fail("{} is not B: or R:", quote(text.substr(0, colon + 1)));
        if (flags.find('B') != std::string::npos) order.to = Recipients::script;
        text.remove_prefix(colon + 1);
    }
    const auto at = text.find('@');
    order.signal = JW_TRY(parse_signal(text.substr(0, at)));
    if (at != std::string_view::npos)
        order.before_limit = JW_TRY(parse_count(text.substr(at + 1), "seconds", 0)) * 1s;
    return order;
}

Result<std::vector<Amount>> parse_amounts(std::string_view text, std::string_view name) {
    std::vector<Amount> amounts;
    if (lower_case(text) == "none") return amounts;
    for (const std::string_view item : split(text, ",")) {
        auto parts = split(item, ":*");
        if (!parts.empty() && parts.front() == "gres") parts.erase(parts.begin());
        if (!name.empty()) parts.insert(parts.begin(), name);
        const auto count = parts.size() > 1 ? parse_quantity(parts.back()) : std::nullopt;
        if (count) parts.pop_back();
        if (parts.empty() || parts.size() > 2 || parts.back().starts_with('-'))
            return fail("{} is not NAME[:TYPE][:COUNT]", quote(item))
                .with_hint("write one such as gpu:2 or gpu:k80:2");
        if (count != 0)
            amounts.push_back({printable(parts[0]), parts.size() > 1 ? lower_case(printable(parts[1])) : "",
                               count.value_or(1)});
    }
    return amounts;
}

Result<std::vector<Dependency>> parse_dependencies(std::string_view text) {
    if (text.find(',') != std::string_view::npos && text.find('?') != std::string_view::npos)
        return fail("{} mixes , (all of them) and ? (any of them)", quote(text));
    std::vector<Dependency> dependencies;
    for (const std::string_view item : split(text, ",?")) {
        if (item.ends_with(':') || item.find("::") != std::string_view::npos)
            return fail("{} lacks a job", quote(item)).with_hint("is a variable in it empty?");
        auto parts = split(item, ":");
        if (parts.empty() || parse_number<int>(parts.front())) parts.insert(parts.begin(), "afterany");
        const auto condition = from_name<After>(parts.front());
        if (!condition || (condition == After::namesakes) != (parts.size() == 1) ||
            item.find('+') != std::string_view::npos) {
            return fail("{} is not a dependency that this node knows", quote(item))
                .with_hint("write after:JOB, afterok:JOB, afternotok:JOB, afterany:JOB or singleton");
        }
        if (condition == After::namesakes) dependencies.push_back({*condition});
        for (std::size_t i = 1; i < parts.size(); ++i)
            dependencies.push_back({*condition, printable(replace_all(parts[i], "_*", ""))});
    }
    return dependencies;
}

Result<std::vector<MailType>> parse_mail_types(std::string_view text) {
    std::vector<MailType> types;
    std::string unknown;
    for (const std::string_view item : split(text, ",")) {
        const std::string name = upper_case(item);
        if (const auto type = from_name<MailType>(name)) {
            types.push_back(*type);
        } else if (name == "ALL") {
            types.insert(types.end(), {MailType::begin, MailType::end, MailType::fail, MailType::requeue,
                                       MailType::invalid_depend});
        } else if (name != "NONE" && name != "STAGE_OUT") {
            unknown = item;
        }
    }
    if (unknown.empty()) return types;
    const auto all = names(MailType{});
    return fail("there is no mail type {}", quote(unknown))
        .with_hint("choose from ALL, " + join({all.begin(), all.end()}, ", "));
}

Result<ArraySpec> parse_array(std::string_view text) {
    const auto percent = text.find('%');
    const int limit =
        percent == std::string_view::npos ? 0 : JW_TRY(parse_count(text.substr(percent + 1), "tasks", 0));
    std::string_view list = text.substr(0, percent);
    if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
    const Indices tasks = JW_TRY(Indices::parse(list));
    if (tasks.empty()) return fail("the array has no tasks").with_hint("write them as 1-10");
    return ArraySpec{tasks.str(), limit};
}

Result<std::vector<std::string>> expand_hosts(std::string_view list) {
    std::vector<std::string> hosts;
    std::string pattern;
    bool in_brackets = false;
    for (const char c : std::string(list) + ",") {
        in_brackets = c == '[' || (in_brackets && c != ']');
        if (in_brackets || (c != ',' && c != ' ')) {
            pattern += c;
        } else if (!pattern.empty()) {
            JW_TRY(expand_host(std::exchange(pattern, {}), hosts));
        }
    }
    return pattern.empty() ? Result(hosts) : fail("{} is not a list of nodes", quote(list));
}

}  // namespace jw
