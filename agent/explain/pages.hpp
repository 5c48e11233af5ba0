#pragma once
// The pages of why-killed and report.

#include <string>

#include "agent/explain/layout.hpp"
#include "agent/explain/story.hpp"
#include "agent/model/settings.hpp"

namespace jw {

std::string why_killed_page(const Story& story, Charset charset);
std::string report_page(const Story& story, Charset charset);

/// Shares of what was asked for that were used, where known.
struct Efficiency {
    std::optional<double> cpu{};
    std::optional<double> memory{};
    std::optional<double> time{};
};
Efficiency efficiency_of(const Job& job);

}  // namespace jw
