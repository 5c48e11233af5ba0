#pragma once
// Text for a terminal of 80 columns.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/explain/advice.hpp"

namespace jw {

enum class Charset { ascii, unicode };

enum class Tone { plain, bold, alarm, green, yellow, blue, magenta, cyan };

struct Palette {
    bool colour = false;

    [[nodiscard]] std::string paint(Tone tone, std::string_view text) const;
};

/// Breaks `text` into lines. The first starts with `lead`, and the others with as many spaces.
std::string wrap(std::string_view text, std::string_view lead = "");

/// One character for each value, as tall as its share of `top`. An unknown value is a blank.
std::string sparkline(const std::vector<std::optional<double>>& values, double top, Charset charset);

std::string format_advice(const std::vector<Advice>& advices, std::string_view indent);

}  // namespace jw
