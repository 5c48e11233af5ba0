#include "agent/base/text.hpp"
#include "agent/ctl/submission.hpp"
#include "agent/script/submission.hpp"
#include "agent/wire/queue_views.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

Result<Output> submit(const Invocation& given) {
    return submit_batch(given.operands, false);
}

std::string describe(const Wishes& wishes) {
    std::string text;
    const auto line = [&](const char* label, const std::string& value) {
        text += value.empty() ? "" : wrap(printable(value), fmt::format("{:<12}", label));
    };
    const auto request = request_of(wishes);
    std::vector<std::string> resources;
    for (const Amount& amount : request ? request->resources : wishes.gres)
        resources.push_back(fmt::format("{}:{}", amount.label(), amount.count));
    const auto memory = std::max({wishes.memory, wishes.memory_per_cpu, wishes.memory_per_gpu});
    line("Directives", std::string(name_of(wishes.dialect)));
    line("Name", wishes.name.value_or(""));
    line("Partition", wishes.partition.value_or(""));
    line("QOS", wishes.qos.value_or(""));
    line("Nodes", wishes.nodes ? std::to_string(*wishes.nodes) : "");
    line("CPUs", wishes.exclusive          ? "all"
                 : cpus_wished(wishes) > 0 ? std::to_string(cpus_wished(wishes))
                                           : "the default");
    line("Memory", !memory ? "the default"
                           : format_size(*memory) + (wishes.memory           ? ""
                                                     : wishes.memory_per_cpu ? " a CPU"
                                                                             : " a GPU"));
    line("Time", !wishes.time_limit        ? "the default"
                 : wishes.time_limit == 0s ? "unlimited"
                                           : format_duration(*wishes.time_limit));
    line("Resources", join(resources, ", "));
    line("Array", wishes.array.value_or(""));
    line("Output", wishes.output.value_or(""));
    return text;
}

/// Options may follow the script here, since it takes no arguments.
Result<Output> check(const Invocation& given) {
    std::vector<std::string> arguments = given.operands;
    Draft draft = JW_TRY(read_command_line(arguments, read_batch_options));
    if (draft.wishes.help)
        return Output{"Usage: agentctl check [options] SCRIPT\n\n" + describe_options(Front::batch)};
    if (draft.operands.empty()) return usage_error(fail("check needs SCRIPT"));
    const std::string file = draft.operands.front();
    arguments.erase(arguments.end() - std::ssize(draft.operands));
    draft = JW_TRY(read_command_line(arguments, read_batch_options));
    if (!draft.operands.empty())
        return usage_error(fail("unexpected argument {}", quote(draft.operands.front())));
    draft.file = file == "-" ? "" : file;
    JW_TRY(read_script(draft, arguments, read_batch_options));

    std::vector<std::string> warnings = warnings_of(draft.wishes);
    if (const auto request = request_of(draft.wishes); !request)
        warnings.push_back("it cannot be submitted: " + request.error().message());
    for (const std::string& warning : warnings) warn(warning);
    return Output{draft.wishes.json ? wishes_json(draft.wishes, warnings) : describe(draft.wishes)};
}

}  // namespace

Result<Output> submit_batch(const std::vector<std::string>& arguments, bool as_sbatch) {
    Draft draft = JW_TRY(read_command_line(arguments, read_batch_options));
    const Wishes& wishes = draft.wishes;
    if (wishes.help)
        return Output{fmt::format("Usage: {} [options] SCRIPT [ARGUMENT...]\n\n{}",
                                  as_sbatch ? "sbatch" : "agentctl submit", describe_options(Front::batch))};
    const bool has_script = !draft.operands.empty() || (as_sbatch && !wishes.wrap);
    if (wishes.wrap.has_value() == has_script)
        return usage_error(fail("it needs either a script or --wrap COMMAND"));
    if (wishes.wrap && trim(*wishes.wrap).empty()) return usage_error(fail("--wrap has no command"));
    if (!draft.operands.empty()) {
        draft.file = draft.operands.front() == "-" ? "" : draft.operands.front();
        draft.operands.erase(draft.operands.begin());
    }
    if (wishes.wrap) draft.script = "#!/bin/sh\n" + *wishes.wrap + "\n";
    if (has_script) JW_TRY(read_script(draft, arguments, read_batch_options));

    const JobSummary job = JW_TRY(send_to_daemon(draft));
    if (wishes.test_only && !wishes.json)
        return Output{fmt::format("The job would be queued in partition {}, with {}.\n", job.partition,
                                  count_of(job.cpus, "CPU"))};
    const std::string lead = wishes.parsable ? "" : as_sbatch ? "Submitted batch job " : "Submitted job ";
    const std::string answer = wishes.json ? job_json(job) : wishes.quiet ? "" : lead + job.id + "\n";
    if (!wishes.wait || wishes.test_only) return Output{answer};
    JW_TRY(print(answer));
    return Output{"", JW_TRY(exit_status_of(Client(wishes.socket.value_or("")), job.id))};
}

std::vector<Subcommand> submit_commands() {
    return {{.name = "submit", .summary = "Queue a job", .reads_own_options = true, .run = submit},
            {.name = "check",
             .summary = "Show what a script asks for, and what is wrong with it",
             .reads_own_options = true,
             .run = check},
            {.name = "run",
             .summary = "Run a job at this terminal; inside a job, run a step",
             .reads_own_options = true,
             .run = [](const Invocation& given) { return run(given.operands); }}};
}

}  // namespace jw
