#include "agent/script/words.hpp"

#include <algorithm>
#include <array>

#include "agent/base/text.hpp"

namespace jw {
namespace {

constexpr std::array<std::string_view, 7> dashes{"‐", "‑", "‒", "–", "—", "―", "−"};
constexpr std::array<std::string_view, 4> quotes{"“", "”", "‘", "’"};

Result<> check_typography(std::string_view word, bool at_start) {
    const auto is_next = [&](std::string_view mark) { return word.starts_with(mark); };
    if (is_next("\u00a0")) return fail("the line has a no-break space").with_hint("retype its spaces");
    if (at_start && std::ranges::any_of(quotes, is_next))
        return fail("the line has a typographic quote").with_hint("retype it as a plain \"");
    return {};
}

}  // namespace

Result<std::vector<Word>> split_directive(std::string_view line, const std::string& where) {
    std::vector<Word> words;
    bool in_word = false;
    char open_quote = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
        char c = line[i];
        if (open_quote == 0 && c == '#') break;
        if (open_quote == 0 && (c == ' ' || c == '\t' || c == '\r')) {
            in_word = false;
            continue;
        }
        if (const auto plain = check_typography(line.substr(i), !in_word || line[i - 1] == '=');
            !plain && open_quote == 0)
            return Word{"", where}.blame(plain.error());
        if (!std::exchange(in_word, true)) words.push_back({"", where});
        if (c == '\\' && i + 1 < line.size()) {
            c = line[++i];
        } else if (c == open_quote || (open_quote == 0 && (c == '"' || c == '\''))) {
            open_quote = open_quote == 0 ? c : '\0';
            continue;
        }
        words.back().text += c;
    }
    if (open_quote != 0)
        return fail("{}a {} is not closed", where, open_quote).with_hint("close it on the same line");
    return words;
}

std::vector<Word> words_of(std::span<const std::string> arguments) {
    std::vector<Word> words;
    words.reserve(arguments.size());
    for (const std::string& argument : arguments) words.push_back({argument});
    return words;
}

Error stray_word(const Word& word) {
    std::string plain = word.text;
    for (const std::string_view dash : dashes) plain = replace_all(plain, dash, "-");
    if (plain == word.text || !plain.starts_with('-')) {
        return word.blame(fail("{} is not an option", quote(word.text))
                              .with_hint("put a # before a comment, and quotes around a value with spaces"));
    }
    const std::string rest = plain.substr(std::min(plain.find_first_not_of('-'), plain.size()));
    return word.blame(
        fail("{} starts with a typographic dash", quote(word.text))
            .with_hint(fmt::format("retype it as {}{}", rest.size() > 2 ? "--" : "-", printable(rest))));
}

}  // namespace jw
