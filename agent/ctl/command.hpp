#pragma once

#include <unistd.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "agent/ctl/client.hpp"
#include "agent/ctl/voice.hpp"
#include "agent/explain/layout.hpp"
#include "agent/model/settings.hpp"

namespace jw {

struct Option {
    const char* name;   // "long" or "long,s"
    const char* value;  // its placeholder, or null for a flag
    const char* help;
};

/// A command line, parsed.
struct Invocation {
    std::map<std::string, std::string> options{};
    std::vector<std::string> operands{};

    [[nodiscard]] bool has(const std::string& name) const { return options.contains(name); }
    [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise = {}) const {
        return has(name) ? options.at(name) : otherwise;
    }
    [[nodiscard]] Client client() const { return Client(text("socket")); }
};

/// Marks an error as a mistake in the command line, for exit status 2.
Error usage_error(const Error& error);
bool is_usage_error(const Error& error);

/// What a command prints, and its exit status.
struct Output {
    std::string text{};
    int status = 0;
};

/// For a command that has only text to return.
template <Result<std::string> (*command)(const Invocation&)>
Result<Output> printing(const Invocation& given) {
    return Output{JW_TRY(command(given))};
}

struct Subcommand {
    static constexpr std::size_t many = static_cast<std::size_t>(-1);

    const char* name = "";
    const char* operands = "";
    const char* summary = "";
    std::size_t least_operands = 0;
    std::size_t most_operands = 0;
    std::vector<Option> options{};
    bool reads_own_options = false;  // it gets all its arguments as operands
    bool is_front = false;  // it has the options of the command that it stands in for, and none of ours

    Result<Output> (*run)(const Invocation&) = nullptr;
};

Result<Invocation> parse(const Subcommand& command, const std::vector<std::string>& arguments);
std::string help_for(const Subcommand& command);

/// The settings that --config names, or else the daemon's. Their warnings are printed.
Result<Settings> settings_of(const Invocation& given);

/// By the locale.
Charset terminal_charset();

/// Colour is for terminals, and not under NO_COLOR.
Palette terminal_palette();

Subcommand doctor_command();
Subcommand top_command();
Subcommand replay_command();
std::vector<Subcommand> submit_commands();
std::vector<Subcommand> order_commands();
std::vector<Subcommand> queue_commands();
std::vector<Subcommand> offline_commands();
std::vector<Subcommand> query_commands();

}  // namespace jw
