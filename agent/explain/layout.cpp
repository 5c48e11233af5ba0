#include "agent/explain/layout.hpp"

#include <algorithm>
#include <cmath>

#include "agent/base/text.hpp"

namespace jw {

std::string Palette::paint(Tone tone, std::string_view text) const {
    constexpr std::array codes{"", "1", "1;37;41", "32", "33", "94", "35", "36"};
    if (!colour || tone == Tone::plain) return std::string(text);
    return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text);
}

std::string wrap(std::string_view text, std::string_view lead) {
    constexpr std::size_t width = 79;
    std::string lines;
    std::string line(lead);
    for (const std::string_view word : split(text, " ")) {
        if (line.size() > lead.size() && line.size() + 1 + word.size() > width) {
            lines += line + "\n";
            line.assign(lead.size(), ' ');
        }
        if (line.size() > lead.size()) line += ' ';
        line += word;
    }
    return lines + line + "\n";
}

std::string sparkline(const std::vector<std::optional<double>>& values, double top, Charset charset) {
    constexpr std::array blocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    constexpr std::array marks{"_", ".", ":", "-", "=", "+", "*", "#"};
    const auto& levels = charset == Charset::unicode ? blocks : marks;
    std::string line;
    for (const auto& value : values) {
        const double share = top > 0 ? std::clamp(value.value_or(0) / top, 0.0, 1.0) : 0;
        line += value ? levels.at(static_cast<std::size_t>(
                            std::lround(share * static_cast<double>(levels.size() - 1))))
                      : " ";
    }
    return line;
}

std::string format_advice(const std::vector<Advice>& advices, std::string_view indent) {
    std::string text;
    for (const Advice& advice : advices) {
        text += wrap(advice.text, indent);
        for (const std::string& line : advice.lines) text += fmt::format("{}    {}\n", indent, line);
    }
    return text;
}

}  // namespace jw
