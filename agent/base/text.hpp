#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jw {

std::string_view trim(std::string_view text);

/// The non-empty pieces between any of the `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Of ASCII letters only.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

/// The whole of `text` as a number.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
    T value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc{} || stop != end) return std::nullopt;
    return value;
}

/// The number after `key` in the kernel's "key value" files. The key starts a line.
std::optional<std::uint64_t> keyed_number(std::string_view text, std::string_view key);

/// Makes a user's text inert: valid UTF-8 on one line, with controls and stray bytes spelled \xNN.
/// Everything that a user names passes through here before it enters the model.
std::string printable(std::string_view text, std::size_t max_bytes = 256);

/// printable(), in double quotes.
std::string quote(std::string_view text);

/// A job's id or a node's name that is safe as an argument and as a file name: 123_4, 7[2].server, n1-ib.
bool is_plain_name(std::string_view name);

/// One plain address, which no mailer could take for an option, a file, a pipe or a list.
bool is_mail_address(std::string_view address);

/// "2", "1.5", "200": one decimal where it matters.
std::string format_amount(double value);

/// "2.0", or "-" for what is unknown.
std::string format_rate(std::optional<double> value);
/// "1 CPU", "2 CPUs".
std::string count_of(long count, std::string_view singular, std::string_view plural = {});

/// The candidate that `word` is most likely a misspelling of.
std::optional<std::string> closest_word(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace jw
