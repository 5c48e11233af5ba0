#include <sys/stat.h>

#include <filesystem>
#include <iostream>

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/os/files.hpp"
#include "agent/os/spawn.hpp"
#include "agent/sched/request.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

namespace fs = std::filesystem;

template <typename T>
Result<T> for_option(std::string_view option, Result<T> parsed) {
    if (parsed) return parsed;
    return usage_error(fail("--{}: {}", option, parsed.error().what).with_hint(parsed.error().hint));
}

Result<int> parse_cpus(const std::string& text) {
    const int cpus = parse_number<int>(text).value_or(0);
    if (cpus < 1)
        return fail("{} is not a number of CPUs", quote(text)).with_hint("write a whole number from 1 up");
    return cpus;
}

Result<Request> read_request(const Invocation& given) {
    const std::string default_name =
        given.operands.empty() ? "wrap" : fs::path(given.operands.front()).filename().string();
    Request request{.name = printable(given.text("job-name", default_name), 128),
                    .partition = printable(given.text("partition")),
                    .mail_user = printable(given.text("mail-user"))};
    request.cpus = JW_TRY(for_option("cpus-per-task", parse_cpus(given.text("cpus-per-task", "1"))));
    request.time_limit = JW_TRY(for_option("time", parse_time_limit(given.text("time", "0"))));
    if (given.has("mem")) request.memory = JW_TRY(for_option("mem", parse_memory_request(given.text("mem"))));
    return request;
}

Result<std::string> read_script(const Invocation& given) {
    if (given.has("wrap") == !given.operands.empty())
        return usage_error(fail("submit needs either a script or --wrap COMMAND"));
    if (given.has("wrap") && trim(given.text("wrap")).empty())
        return usage_error(fail("--wrap has no command"));
    if (given.has("wrap")) return "#!/bin/sh\n" + given.text("wrap") + "\n";

    const std::string text = JW_TRY(read_file(given.operands.front(), largest_script));
    const std::string script = clean_script(text);
    if (const auto line = first_directive_line(script)) {
        std::cerr << fmt::format(
            "agentctl: warning: {}:{}: directives in scripts have no effect; give them as options\n",
            printable(given.operands.front()), *line);
    }
    return script;
}

Result<Launch> read_launch(const Invocation& given) {
    std::error_code error;
    const fs::path directory = fs::canonical(given.text("chdir", "."), error);
    if (error) return Error{"cannot use the directory " + quote(given.text("chdir", ".")), error.value()};
    const mode_t mask = ::umask(0);
    ::umask(mask);
    Launch launch{.environment = current_environment(),
                  .directory = directory,
                  .output = given.text("output", "slurm-%j.out"),
                  .error = given.text("error"),
                  .umask = mask,
                  .preset_threads = !given.has("no-thread-presets")};
    launch.script = JW_TRY(read_script(given));
    if (!given.operands.empty()) launch.arguments.assign(given.operands.begin() + 1, given.operands.end());
    return launch;
}

Result<std::string> submit(const Invocation& given) {
    Call call{.op = Op::submit};
    call.request = JW_TRY(read_request(given));
    call.launch = JW_TRY(read_launch(given));
    const Reply reply = JW_TRY(given.client().call(call));
    const JobSummary& job = reply.jobs.at(0);
    if (given.has("json")) return job_json(job);
    return (given.has("parsable") ? "" : "Submitted job ") + job.id + "\n";
}

}  // namespace

Subcommand submit_command() {
    return {.name = "submit",
            .operands = "SCRIPT [ARGUMENT...]",
            .summary = "Queue a job",
            .most_operands = Subcommand::many,
            .options = {{"cpus-per-task,c", "N", "CPUs (hardware threads); default 1"},
                        {"mem", "SIZE", "memory limit, such as 500M or 4G; default none"},
                        {"time,t", "TIME", "time limit: MIN, H:MIN:SEC, D-H, or such as 90s"},
                        {"job-name,J", "NAME", "default: the script's name"},
                        {"partition,p", "NAME", "default: the node's default"},
                        {"output,o", "FILE", "default slurm-%j.out; %j is the job's id"},
                        {"error,e", "FILE", "default: with the output"},
                        {"chdir,D", "DIR", "where it runs; default: here"},
                        {"mail-user", "ADDRESS", "who gets warnings, if the node sends mail"},
                        {"no-thread-presets", nullptr, "leave OMP_NUM_THREADS and its kin unset"},
                        {"wrap", "COMMAND", "run this with sh, in place of a script"},
                        {"parsable", nullptr, "print the job's id alone"}},
            .operands_end_options = true,
            .run = printing<submit>};
}

}  // namespace jw
