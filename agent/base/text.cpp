#include "agent/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <numeric>

namespace jw {
namespace {

/// Controls, line separators, and the marks that reorder a line on screen.
bool is_active(std::uint32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

/// The length of the harmless UTF-8 character that starts `text`, or 0.
std::size_t inert_length(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    if (lead < 0x80) return is_active(lead) ? 0 : 1;
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || length > text.size()) return 0;
    std::uint32_t c = lead & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((static_cast<std::uint8_t>(next) & 0xc0U) != 0x80) return 0;
        c = c << 6U | (static_cast<std::uint8_t>(next) & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
    const bool valid = c >= smallest.at(length) && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff);
    return valid && !is_active(c) ? length : 0;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t best =
                std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> pieces;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(
            separators.size() == 1 ? text.find(separators.front(), at) : text.find_first_of(separators, at),
            text.size());
        if (end > at) pieces.push_back(text.substr(at, end - at));
        at = end + 1;
    }
    return pieces;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string text;
    for (const std::string& part : parts) {
        if (&part != parts.data()) text += separator;
        text += part;
    }
    return text;
}

std::string lower_case(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return result;
}

std::string upper_case(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string replaced;
    for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        replaced.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return replaced.append(text);
}

std::optional<std::uint64_t> keyed_number(std::string_view text, std::string_view key) {
    for (auto at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        std::string_view rest = text.substr(at + key.size());
        const bool starts_line = at == 0 || text[at - 1] == '\n';
        if (!starts_line || !(rest.starts_with(' ') || rest.starts_with('\t'))) continue;
        rest = trim(rest.substr(0, rest.find('\n')));
        return parse_number<std::uint64_t>(rest.substr(0, rest.find_first_of(" \t")));
    }
    return std::nullopt;
}

std::string printable(std::string_view text, std::size_t max_bytes) {
    std::string inert;
    while (!text.empty() && inert.size() < max_bytes) {
        const std::size_t length = inert_length(text);
        if (length == 0) inert += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text.front()));
        inert += text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return text.empty() ? inert : inert + "...";
}

std::string quote(std::string_view text) {
    return fmt::format("\"{}\"", printable(text));
}

bool is_plain_name(std::string_view name) {
    const auto is_alphanumeric = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
    const auto allowed = [&](char c) {
        return is_alphanumeric(c) || std::string_view("._-+[]").find(c) != std::string_view::npos;
    };
    return !name.empty() && name.size() <= 128 && is_alphanumeric(name.front()) &&
           std::ranges::all_of(name, allowed);
}

bool is_mail_address(std::string_view address) {
    const auto allowed = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
               std::string_view("@._+-").find(c) != std::string_view::npos;
    };
    return address.size() <= 254 && !address.starts_with('-') && std::ranges::all_of(address, allowed) &&
           std::ranges::count(address, '@') <= 1;
}

std::string format_amount(double value) {
    std::string text = fmt::format("{:.{}f}", value, value < 99.95 ? 1 : 0);
    if (text.ends_with(".0")) text.resize(text.size() - 2);
    return text;
}

std::string format_rate(std::optional<double> value) {
    return value ? fmt::format("{:.1f}", *value) : "-";
}

std::string count_of(long count, std::string_view singular, std::string_view plural) {
    if (count == 1) return fmt::format("1 {}", singular);
    return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

std::optional<std::string> closest_word(std::string_view word, const std::vector<std::string>& candidates) {
    const auto distance = [word](const std::string& candidate) { return edit_distance(word, candidate); };
    const auto best = std::ranges::min_element(candidates, {}, distance);
    if (best == candidates.end() || distance(*best) > std::max<std::size_t>(2, word.size() / 3)) {
        return std::nullopt;
    }
    return *best;
}

}  // namespace jw
