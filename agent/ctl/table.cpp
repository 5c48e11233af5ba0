#include "agent/ctl/table.hpp"

#include <libsmartcols.h>

#include <cstdlib>
#include <memory>

#include "agent/base/text.hpp"

namespace jw {

std::string format_table(const std::vector<std::string>& headings,
                         const std::vector<std::vector<std::string>>& rows) {
    const std::unique_ptr<libscols_table, decltype(&scols_unref_table)> table(scols_new_table(),
                                                                              scols_unref_table);
    scols_table_set_termforce(table.get(), SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(table.get(), "  ");
    scols_table_enable_noencoding(table.get(), 1);  // the cells are printable already
    for (const std::string& heading : headings) {
        const bool right = heading.starts_with('>');
        scols_table_new_column(table.get(), heading.substr(right ? 1 : 0).c_str(), 0,
                               right ? SCOLS_FL_RIGHT : 0);
    }
    for (const auto& row : rows) {
        libscols_line* line = scols_table_new_line(table.get(), nullptr);
        for (std::size_t column = 0; column < row.size(); ++column)
            scols_line_set_data(line, column, row[column].c_str());
    }
    char* printed = nullptr;
    scols_print_table_to_string(table.get(), &printed);
    const std::unique_ptr<char, decltype(&std::free)> owner(printed, std::free);
    std::string text;
    for (const std::string_view line : split(printed == nullptr ? "" : printed, "\n")) {
        text.append(line.substr(0, line.find_last_not_of(' ') + 1)).push_back('\n');
    }
    return text;
}

}  // namespace jw
