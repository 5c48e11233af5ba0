#pragma once
// Slurm's format strings: "%.18i %9P".

#include <algorithm>
#include <span>

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"

namespace jw {

template <typename Row>
struct Column {
    char letter = 0;
    const char* heading = "";
    std::string (*read)(const Row&) = nullptr;
    bool may_cut = true;
};

/// A width cuts or pads a cell, a dot before it aligns right, and # is as wide as the widest.
template <typename Row>
Result<std::string> format_rows(std::string_view format, std::span<const Column<Row>> columns,
                                const std::vector<Row>& rows, bool with_heading) {
    std::vector<std::string> lines(rows.size() + 1);
    while (!format.empty()) {
        const std::size_t literal = format.starts_with("%%") ? 1 : std::min(format.find('%'), format.size());
        for (std::string& line : lines) line += format.substr(0, literal);
        format.remove_prefix(format.starts_with("%%") ? 2 : literal);
        if (literal > 0) continue;

        const std::string_view field =
            format.substr(0, std::min(format.find_first_not_of(".#0123456789", 1), format.size() - 1) + 1);
        format.remove_prefix(field.size());
        const auto column = std::ranges::find(columns, field.back(), &Column<Row>::letter);
        if (column == columns.end())
            return usage_error(
                fail("the field {} is not supported", quote(field)).with_hint("try agentctl jobs --json"));
        std::vector<std::string> cells{column->heading};
        for (const Row& row : rows) cells.push_back(column->read(row));
        const bool right = field[1] == '.';
        const std::string_view digits = field.substr(right ? 2 : 1, field.size() - (right ? 3 : 2));
        const std::size_t width = digits == "#" ? std::ranges::max(cells, {}, &std::string::size).size()
                                                : parse_number<std::uint16_t>(digits).value_or(0);
        for (std::size_t i = 0; i < lines.size(); ++i) {
            const std::string cell =
                width == 0 || (i > 0 && !column->may_cut) ? cells[i] : cells[i].substr(0, width);
            const std::string padding(width - std::min(width, cell.size()), ' ');
            lines[i] += right ? padding + cell : cell + padding;
        }
    }
    if (!with_heading) lines.erase(lines.begin());
    return lines.empty() ? "" : join(lines, "\n") + "\n";
}

}  // namespace jw
