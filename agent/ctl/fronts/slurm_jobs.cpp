// sbatch, srun, salloc and scancel.

#include <csignal>

#include "agent/ctl/fronts/fronts.hpp"
#include "agent/ctl/submission.hpp"
#include "agent/os/system.hpp"
#include "agent/script/forms.hpp"

namespace jw {
namespace {

Result<Output> salloc(const Invocation& given) {
    Draft draft = JW_TRY(read_command_line(given.operands, [](std::span<const Word> words, Wishes& wishes) {
        return read_options(words, Front::step, wishes);
    }));
    if (draft.wishes.help)
        return Output{"Usage: salloc [options] [COMMAND...]\n\n" + describe_options(Front::step)};
    if (draft.operands.empty()) draft.operands = {environment_variable("SHELL").value_or("/bin/sh")};
    draft.wishes.pty = ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
    return run_interactively(std::move(draft), true);
}

/// The caller's jobs that scancel's options pick.
Result<std::vector<std::string>> choose_jobs(const Invocation& given, bool only_running) {
    const std::string own = own_user_name();
    std::vector<JobSummary> chosen;
    for (const JobSummary& job :
         filter_jobs(JW_TRY(jobs_named(given.client(), {.op = Op::jobs}, given.operands)), given)) {
        const bool may = job.scheduler == Scheduler::jobwarden && (job.user == own || ::geteuid() == 0);
        if (may && JW_TRY(is_in_states(job, given.text("state"))) &&
            (!only_running || job.state == JobState::running))
            chosen.push_back(job);
    }
    return ids_to_cancel(std::move(chosen));
}

Result<Output> scancel(const Invocation& given) {
    const bool filtered =
        std::ranges::any_of(std::array{"user", "me", "name", "partition", "account", "qos", "state"},
                            [&](const char* o) { return given.has(o); });
    if (given.operands.empty() && !filtered)
        return usage_error(fail("it needs a job, or an option that chooses some"));
    // An empty $USER must not come to mean everyone's jobs.
    for (const auto& [option, value] : given.options) {
        if (items_of(value).empty() &&
            contains(std::array{"user", "name", "partition", "account", "qos", "state"}, option))
            return usage_error(fail("--{} has no value", option));
    }
    Call call{.op = Op::cancel};
    if (given.has("signal")) {
        const int signal = JW_TRY(parse_signal(given.text("signal")));
        const Recipients to = given.has("full")    ? Recipients::all
                              : given.has("batch") ? Recipients::script
                                                   : Recipients::steps;
        if (signal != SIGKILL) call = {.op = Op::signal, .signal = SignalOrder{signal, to}};
    }
    const std::string states = given.text("state");
    call.only_waiting = !JW_TRY(is_in_states({.state = JobState::running}, states));
    std::vector<std::string> ids =
        JW_TRY(filtered ? choose_jobs(given, call.signal.has_value()) : expand_ids(given.operands));
    if (given.has("quiet"))
        std::erase_if(ids, [&](const std::string& id) {
            const auto known = list_jobs(given.client(), {.op = Op::jobs, .id = id});
            return known ? known->empty() : known.error().what == no_such_job(id).what;
        });
    JW_TRY(order_each(given.client(), call, ids));
    return Output{};
}

}  // namespace

std::vector<Subcommand> slurm_job_fronts() {
    return {{.name = "sbatch",
             .reads_own_options = true,
             .run = [](const Invocation& given) { return submit_batch(given.operands, true); }},
            {.name = "srun",
             .reads_own_options = true,
             .run = [](const Invocation& given) { return run(given.operands); }},
            {.name = "salloc", .reads_own_options = true, .run = salloc},
            {.name = "scancel",
             .operands = "[JOB...]",
             .summary = "End jobs, or signal them",
             .most_operands = Subcommand::many,
             .options = {{"user,u", "LIST", "their jobs"},
                         {"me", nullptr, "yours"},
                         {"name,n", "LIST", "those of these names"},
                         {"partition,p", "LIST", "those in these"},
                         {"account,A", "LIST", "those under these"},
                         {"qos,q", "LIST", "those of these"},
                         {"state,t", "STATE", "PENDING or RUNNING"},
                         {"signal,s", "SIGNAL", "only send this, to their steps"},
                         {"batch,b", nullptr, "to the script"},
                         {"full,f", nullptr, "to every process"},
                         {"quiet,Q", nullptr, "ignore unknown jobs"}},
             .run = scancel}};
}

}  // namespace jw
