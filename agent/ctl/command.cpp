#include "agent/ctl/command.hpp"

#include <unistd.h>

#include <boost/program_options.hpp>
#include <sstream>

#include "agent/base/text.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

namespace po = boost::program_options;

constexpr std::string_view usage_hint = "see agentctl --help";

po::options_description describe(const Subcommand& command) {
    std::vector<Option> all = command.options;
    all.push_back({"json", nullptr, "print JSON"});
    all.push_back({"socket", "PATH", "the daemon's socket"});
    all.push_back({"help,h", nullptr, "print this"});
    po::options_description options("Options", 80);
    for (const Option& option : all) {
        if (option.value == nullptr) {
            options.add_options()(option.name, option.help);
        } else {
            options.add_options()(option.name, po::value<std::string>()->value_name(option.value),
                                  option.help);
        }
    }
    return options;
}

/// From the first word that is no option, all are operands.
std::vector<po::option> take_rest_as_operands(std::vector<std::string>& words) {
    std::vector<po::option> operands;
    // The parser also tries a lone word here to see whether an option's value looks like an option.
    if (words.size() < 2 || words.front().starts_with('-')) return operands;
    for (const std::string& word : std::exchange(words, {})) {
        operands.emplace_back().value = {word};
        operands.back().position_key = std::numeric_limits<int>::max();
    }
    return operands;
}

}  // namespace

Error usage_error(const Error& error) {
    return {error.what, -1, error.hint.empty() ? std::string(usage_hint) : error.hint};
}

bool is_usage_error(const Error& error) {
    return error.code == -1;
}

Result<Invocation> parse(const Subcommand& command, const std::vector<std::string>& arguments) {
    const po::options_description options = describe(command);
    const std::string hint = fmt::format("see agentctl {} --help", command.name);
    Invocation invocation;
    try {
        po::command_line_parser parser(arguments);
        if (command.operands_end_options) parser.extra_style_parser(take_rest_as_operands);
        // As in sbatch, the last of a repeated option wins.
        for (const po::option& option : parser.options(options).run().options) {
            const std::string value = option.value.empty() ? "" : option.value.front();
            if (option.string_key.empty()) {
                invocation.operands.push_back(value);
            } else {
                invocation.options[option.string_key] = value;
            }
        }
    } catch (const po::error& error) {
        return usage_error(fail("{}", printable(error.what())).with_hint(hint));
    }
    const std::size_t count = invocation.operands.size();
    if (invocation.has("help") || (count >= command.least_operands && count <= command.most_operands))
        return invocation;
    if (count < command.least_operands)
        return usage_error(fail("{} needs {}", command.name, command.operands).with_hint(hint));
    return usage_error(
        fail("unexpected argument {}", quote(invocation.operands[command.most_operands])).with_hint(hint));
}

std::string help_for(const Subcommand& command) {
    std::ostringstream text;
    text << trim(fmt::format("Usage: agentctl {} [options] {}", command.name, command.operands)) << "\n\n"
         << command.summary << ".\n\n"
         << describe(command);
    return text.str();
}

Palette terminal_palette() {
    return {::isatty(STDOUT_FILENO) != 0 && !environment_variable("NO_COLOR") &&
            environment_variable("TERM").value_or("dumb") != "dumb"};
}

Charset terminal_charset() {
    for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        const auto locale = environment_variable(variable);
        if (!locale) continue;
        const bool utf8 =
            locale->find("UTF-8") != std::string::npos || locale->find("utf8") != std::string::npos;
        return utf8 ? Charset::unicode : Charset::ascii;
    }
    return Charset::ascii;
}

}  // namespace jw
