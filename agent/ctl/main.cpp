#include <algorithm>
#include <clocale>
#include <csignal>

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/ctl/fronts/fronts.hpp"
#include "agent/ctl/submission.hpp"

namespace jw {
namespace {

std::vector<Subcommand> joined(std::initializer_list<std::vector<Subcommand>> groups) {
    std::vector<Subcommand> all;
    for (const auto& group : groups) all.insert(all.end(), group.begin(), group.end());
    return all;
}

Result<Output> perform(const Subcommand& command, const std::vector<std::string>& arguments) {
    const Invocation invocation = JW_TRY(parse(command, arguments));
    return invocation.has("help") ? Output{help_for(command)} : command.run(invocation);
}

std::string overview(const std::vector<Subcommand>& commands) {
    std::string text = "Usage: agentctl [--socket PATH] COMMAND [options]\n\n";
    for (const Subcommand& command : commands)
        text += fmt::format("  {:<15}{}\n", command.name, command.summary);
    return text + "\nEach command takes --help, and all but run take --json.\n";
}

Error unknown_command(const std::string& word, const std::vector<Subcommand>& commands) {
    std::vector<std::string> known;
    known.reserve(commands.size());
    for (const Subcommand& command : commands) known.emplace_back(command.name);
    const auto meant = closest_word(word, known);
    return usage_error(
        fail("there is no command {}", quote(word)).with_hint(meant ? "did you mean " + *meant + "?" : ""));
}

Result<Output> dispatch(std::vector<std::string> arguments) {
    for (Subcommand& front : joined({slurm_job_fronts(),
                                     slurm_list_fronts(),
                                     slurm_accounting_fronts(),
                                     {scontrol_front(), sinfo_front()},
                                     lsf_fronts()})) {
        if (front.name != program_name()) continue;
        front.is_front = true;
        if (arguments.size() == 1 && (arguments[0] == "--version" || arguments[0] == "-V"))
            return Output{"jobwarden " JOBWARDEN_VERSION "\n"};
        return perform(front, arguments);
    }
    if (!arguments.empty() && arguments.front() == "attach")
        return attach({arguments.begin() + 1, arguments.end()});
    const std::vector<Subcommand> commands = joined({submit_commands(),
                                                     query_commands(),
                                                     queue_commands(),
                                                     order_commands(),
                                                     {top_command(), doctor_command(), replay_command()},
                                                     offline_commands()});
    // Options that every command takes may come before it.
    std::size_t at = 0;
    while (at < arguments.size() && arguments[at].starts_with('-'))
        at += arguments[at] == "--socket" ? 2U : 1U;
    if (at >= arguments.size() || arguments[at] == "help") {
        if (contains(arguments, "--version")) return Output{"agentctl " JOBWARDEN_VERSION "\n"};
        if (contains(arguments, "--help") || contains(arguments, "-h") || contains(arguments, "help"))
            return Output{overview(commands)};
        return usage_error(fail("no command was given"));
    }
    const auto command = std::ranges::find(commands, arguments[at], &Subcommand::name);
    if (command == commands.end()) return unknown_command(arguments[at], commands);
    arguments.erase(arguments.begin() + static_cast<std::ptrdiff_t>(at));
    return perform(*command, arguments);
}

}  // namespace
}  // namespace jw

int main(int argc, char** argv) {
    // Tables need the locale to know how wide a character is.
    static_cast<void>(std::setlocale(LC_CTYPE, ""));  // NOLINT(concurrency-mt-unsafe): there is one thread
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    const auto output = jw::dispatch({argv + 1, argv + argc});
    const auto printed = output ? jw::print(output->text) : output.error();
    if (printed) return output->status;
    jw::complain(printed.error());
    return jw::is_usage_error(printed.error()) ? 2 : 1;
}
