#include "agent/ctl/command.hpp"

#include <unistd.h>

#include <boost/program_options.hpp>
#include <sstream>

#include "agent/base/text.hpp"
#include "agent/config/config.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

namespace po = boost::program_options;

po::options_description describe(const Subcommand& command) {
    std::vector<Option> all = command.options;
    if (!command.is_front)
        all.insert(all.end(), {{"json", nullptr, "print JSON"}, {"socket", "PATH", "the daemon's socket"}});
    all.push_back({command.is_front ? "help" : "help,h", nullptr, "print this"});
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

std::string full_name(const Subcommand& command) {
    return fmt::format("{}{}", command.is_front ? "" : "agentctl ", command.name);
}

}  // namespace

Error usage_error(const Error& error) {
    return {error.what, -1, error.hint.empty() ? fmt::format("see {} --help", program_name()) : error.hint};
}

bool is_usage_error(const Error& error) {
    return error.code == -1;
}

Result<Invocation> parse(const Subcommand& command, const std::vector<std::string>& arguments) {
    if (command.reads_own_options) return Invocation{.operands = arguments};
    const po::options_description options = describe(command);
    const std::string hint = fmt::format("see {} --help", full_name(command));
    Invocation invocation;
    try {
        // bjobs spells this one with one dash.
        std::vector<std::string> words = arguments;
        std::ranges::replace(words, std::string("-noheader"), std::string("--noheader"));
        po::command_line_parser parser(words);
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
    text << trim(fmt::format("Usage: {} [options] {}", full_name(command), command.operands)) << "\n\n"
         << command.summary << ".\n\n"
         << describe(command);
    return text.str();
}

Palette terminal_palette() {
    return {::isatty(STDOUT_FILENO) != 0 && !environment_variable("NO_COLOR") &&
            environment_variable("TERM").value_or("dumb") != "dumb"};
}

Result<Settings> settings_of(const Invocation& given) {
    LoadedSettings loaded = JW_TRY(load_settings(given.text("config")));
    for (const std::string& warning : loaded.warnings) warn(warning);
    return std::move(loaded.settings);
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
