#include "agent/base/units.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "agent/base/text.hpp"

namespace jw {
namespace {

struct Unit {
    std::string_view name;
    double scale;
};

constexpr std::array time_units{Unit{"ms", 1e-3}, Unit{"s", 1},    Unit{"m", 60},
                                Unit{"min", 60},  Unit{"h", 3600}, Unit{"d", 86400}};
constexpr std::array size_units{
    Unit{"b", 1},       Unit{"k", 0x1p10},   Unit{"kb", 0x1p10}, Unit{"kib", 0x1p10}, Unit{"m", 0x1p20},
    Unit{"mb", 0x1p20}, Unit{"mib", 0x1p20}, Unit{"g", 0x1p30},  Unit{"gb", 0x1p30},  Unit{"gib", 0x1p30},
    Unit{"t", 0x1p40},  Unit{"tb", 0x1p40},  Unit{"tib", 0x1p40}};

constexpr double longest_seconds = 100 * 365 * 86400.0;
constexpr double largest_bytes = 0x1p60;

std::string_view take_span(std::string_view& text, std::size_t length) {
    const std::string_view taken = text.substr(0, length);
    text.remove_prefix(taken.size());
    return trim(taken);
}

/// Takes one number and its unit off the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
    constexpr std::string_view digits = "0123456789.";
    const auto number = parse_number<double>(take_span(text, text.find_first_not_of(digits)));
    std::string name(take_span(text, text.find_first_of(digits)));
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    const auto unit = std::ranges::find(units, name, &Unit::name);
    if (!number || unit == units.end()) return std::nullopt;
    return *number * unit->scale;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
    std::string_view rest = trim(text);
    double seconds = 0;
    do {
        const auto part = take_quantity(rest, time_units);
        if (!part) {
            return fail("{} is not a duration", quote(text))
                .with_hint("write a number and a unit (ms, s, m, h, d), such as \"30s\"");
        }
        seconds += *part;
    } while (!rest.empty());
    if (seconds > longest_seconds) return fail("{} is too long", quote(text));
    return from_seconds(seconds);
}

Result<Bytes> parse_size(std::string_view text) {
    std::string_view rest = trim(text);
    const auto bytes = take_quantity(rest, size_units);
    if (!bytes || !rest.empty()) {
        return fail("{} is not a size", quote(text))
            .with_hint("write a number and a unit (K, M, G, T), such as \"512M\"");
    }
    if (*bytes > largest_bytes) return fail("{} is too large", quote(text));
    return Bytes{static_cast<std::uint64_t>(*bytes)};
}

std::string format_duration(Duration time) {
    if (time > 0s && time < 950ms) return fmt::format("{:.1f}s", std::max(0.1, to_seconds(time)));
    const auto s = std::chrono::round<std::chrono::seconds>(time).count();
    const auto pair = [](auto major, char major_unit, auto minor, char minor_unit) {
        return minor == 0 ? fmt::format("{}{}", major, major_unit)
                          : fmt::format("{}{}{:02}{}", major, major_unit, minor, minor_unit);
    };
    if (s < 60) return fmt::format("{}s", s);
    if (s < 3600) return pair(s / 60, 'm', s % 60, 's');
    if (s < 86400) return pair(s / 3600, 'h', s % 3600 / 60, 'm');
    return pair(s / 86400, 'd', s % 86400 / 3600, 'h');
}

std::string format_size(Bytes size) {
    constexpr std::array names{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    double value = size.real();
    std::size_t unit = 0;
    for (; value >= 1023.5 && unit + 1 < names.size(); ++unit) value /= 1024;
    return fmt::format("{} {}", format_amount(value), names.at(unit));
}

}  // namespace jw
