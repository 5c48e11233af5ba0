// bsub, bjobs, bkill, bqueues and bhosts.

#include <csignal>

#include "agent/base/text.hpp"
#include "agent/ctl/fronts/fronts.hpp"
#include "agent/ctl/submission.hpp"
#include "agent/os/system.hpp"
#include "agent/script/directives.hpp"
#include "agent/script/forms.hpp"

namespace jw {
namespace {

using Text = std::string;

constexpr std::string_view bsub_help = R"help(Usage: bsub [options] <SCRIPT
       bsub [options] COMMAND [ARGUMENT...]

Options: -J NAME[TASKS]  -n MIN[,MAX]  -W [HOURS:]MINUTES  -M SIZE  -q QUEUE  -P ACCOUNT
  -R "rusage[mem=MB,NAME=N] span[hosts=1] affinity[core(N)]"  -gpu num=N  -x  -H  -b TIME
  -w "done(JOB) && ended(JOB)"  -o, -oo, -e, -eo, -i FILE  -cwd DIR  -env LIST  -L SHELL
  -B  -N  -u ADDRESS  -r  -rn  -K  -I, -Ip, -Is
)help";

/// A command that is one word is a shell's; of several, each with a space in it was quoted.
Text shell_command(const std::vector<Text>& words) {
    std::vector<Text> quoted = words;
    for (Text& word : quoted) {
        if (words.size() > 1 && (word.empty() || word.find_first_of(" \t\n'\"") != Text::npos))
            word = "'" + replace_all(word, "'", R"('\'')") + "'";
    }
    return join(quoted, " ");
}

Result<Output> bsub(const Invocation& given) {
    Draft draft = JW_TRY(read_command_line(given.operands, read_lsf_options, Dialect::lsf));
    Wishes& wishes = draft.wishes;
    if (wishes.help) return Output{Text(bsub_help)};
    if (draft.operands.empty()) {
        JW_TRY(read_script(draft, given.operands, read_lsf_options));
    } else {
        if (!wishes.name) wishes.name = replace_all(join(draft.operands, " "), "/", "_");
        draft.script = shell_command(std::exchange(draft.operands, {})) + "\n";
    }
    if (!wishes.name) wishes.name = "bsub";
    if (wishes.interactive) {
        if (wishes.input)
            return usage_error(fail("an interactive job reads this terminal, so it takes no -i"));
        draft.operands = {"/bin/sh", "-c",
                          R"(printf %s "$0" >"$TMPDIR/.script" && exec "$@" "$TMPDIR/.script")",
                          draft.script};
        std::ranges::move(interpreter_of(draft.script, wishes.shell.value_or("")),
                          std::back_inserter(draft.operands));
        return run_interactively(std::move(draft), true);
    }
    const JobSummary job = JW_TRY(send_to_daemon(draft));
    JW_TRY(print(fmt::format("Job <{}> is submitted to {}queue <{}>.\n", job.id,
                             wishes.partition ? "" : "default ", job.partition)));
    return Output{"", wishes.wait ? JW_TRY(exit_status_of(given.client(), job.id)) : 0};
}

Text lsf_state(const JobSummary& job) {
    const Wait reason = job.standing.value_or(Standing{}).reason;
    if (job.state == JobState::pending)
        return reason == Wait::held || reason == Wait::held_by_admin ? "PSUSP" : "PEND";
    return job.state == JobState::running ? "RUN" : job.state == JobState::completed ? "DONE" : "EXIT";
}

/// LSF's commands are about the caller's own jobs, unless they name a job or a user.
Result<std::vector<JobSummary>> lsf_jobs(Invocation given, const Call& call, const std::vector<Text>& ids) {
    if (given.text("user") == "all") {
        given.options.erase("user");
    } else if (ids.empty() && !given.has("user")) {
        given.options["me"] = "";
    }
    return filter_jobs(JW_TRY(jobs_named(given.client(), call, ids)), given);
}

Text bjobs_line(const std::array<Text, 8>& cells, bool wide) {
    const auto cut = [&](const Text& text, std::size_t width) { return wide ? text : text.substr(0, width); };
    const Text& name = cells[6];
    return fmt::format("{:<7} {:<7} {:<5} {:<10} {:<11} {:<11} {:<10} {}\n", cells[0], cut(cells[1], 7),
                       cells[2], cut(cells[3], 10), cut(cells[4], 11), cut(cells[5], 11),
                       wide || name.size() <= 10 ? name : "*" + name.substr(name.size() - 9), cells[7]);
}

Result<Output> bjobs(const Invocation& given) {
    const bool ended_too = given.has("all") || given.has("done") || !given.operands.empty();
    const Call call{
        .op = Op::jobs, .all = ended_too, .since = given.operands.empty() ? wall_now() - 1h : WallTime{}};
    const bool chosen = given.has("done") || given.has("pending") || given.has("running");
    Text text;
    for (const JobSummary& job : with_each_task(JW_TRY(lsf_jobs(given, call, given.operands)))) {
        if (chosen && !given.has(job.state == JobState::pending   ? "pending"
                                 : job.state == JobState::running ? "running"
                                                                  : "done"))
            continue;
        const auto bar = job.id.find('_');
        text += bjobs_line(
            {job.id.substr(0, bar), job.user, lsf_state(job), job.partition, job.node,
             !job.started   ? ""
             : job.cpus > 1 ? fmt::format("{}*{}", job.cpus, job.node)
                            : job.node,
             job.name.value_or("-") + (bar == Text::npos ? "" : "[" + job.id.substr(bar + 1) + "]"),
             format_time(job.submitted, "%b %e %H:%M")},
            given.has("wide"));
        if (!given.has("pending") || !job.standing) continue;
        const auto reply = job.name ? given.client().call({.op = Op::pending, .id = job.id}) : Reply{};
        const Text detail =
            reply && !reply->jobs.empty() ? reply->jobs.front().standing.value_or(Standing{}).detail : "";
        text += fmt::format(" {};\n", detail.empty() ? slurm_reason(job) : detail);
    }
    if (text.empty()) {
        fmt::print(stderr, "No {}job found\n",
                   given.has("pending")   ? "pending "
                   : given.has("running") ? "running "
                   : ended_too            ? ""
                                          : "unfinished ");
        return Output{};
    }
    const Text heading = bjobs_line(
        {"JOBID", "USER", "STAT", "QUEUE", "FROM_HOST", "EXEC_HOST", "JOB_NAME", "SUBMIT_TIME"}, true);
    return Output{(given.has("noheader") ? "" : heading) + text};
}

Result<Output> bkill(const Invocation& given) {
    const bool all = contains(given.operands, "0") || (given.operands.empty() && given.has("name"));
    if (given.operands.empty() && !all)
        return usage_error(fail("it needs a job, -J NAME, or 0 for all of yours"));
    if (all && given.operands.size() > 1)
        return usage_error(fail("0 stands for all of your jobs, so it takes no other beside it"));
    for (const char* option : {"user", "name", "partition"}) {
        if (given.has(option) && (!all || items_of(given.text(option)).empty()))
            return usage_error(fail("-u, -J and -q take a value, and choose only among the jobs of 0"));
    }
    std::vector<JobSummary> chosen =
        all ? JW_TRY(lsf_jobs(given, {.op = Op::jobs}, {})) : std::vector<JobSummary>{};
    std::erase_if(chosen, [](const JobSummary& job) { return job.scheduler != Scheduler::jobwarden; });
    const std::vector<Text> ids = all ? ids_to_cancel(std::move(chosen)) : JW_TRY(expand_ids(given.operands));
    if (ids.empty()) return fail("no unfinished job matches");
    const int signal = JW_TRY(parse_signal(given.text("signal", "KILL")));
    const Call call = signal == SIGKILL
                          ? Call{.op = Op::cancel}
                          : Call{.op = Op::signal, .signal = SignalOrder{signal, Recipients::all}};
    Text text;
    for (const JobSummary& job : JW_TRY(order_each(given.client(), call, ids)))
        text += fmt::format("Job <{}> is being {}\n", job.id, call.signal ? "signaled" : "terminated");
    return Output{text};
}

Text or_dash(std::optional<int> count) {
    return count ? std::to_string(*count) : "-";
}

Result<Output> bqueues(const Invocation& given) {
    const NodeStatus node = JW_TRY(status_of(given.client()));
    for (const Text& name : given.operands) {
        if (named(node.partitions, name) == nullptr) return fail("there is no queue {}", quote(name));
    }
    Text text = "QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP\n";
    for (const PartitionStatus& queue : node.partitions) {
        if (!given.operands.empty() && !contains(given.operands, queue.name)) continue;
        text += fmt::format("{:<15} {:>3}  {:<14} {:>4} {:>4}    -    - {:>5} {:>5} {:>5}     0\n",
                            queue.name, queue.tier, node.drained.empty() ? "Open:Active" : "Open:Inact",
                            or_dash(queue.cpu_cap), or_dash(queue.cpu_cap_per_user),
                            queue.pending_cpus + queue.running_cpus, queue.pending_cpus, queue.running_cpus);
    }
    return Output{text};
}

Result<Output> bhosts(const Invocation& given) {
    const NodeStatus node = JW_TRY(status_of(given.client()));
    if (!given.operands.empty() && given.operands.front() != node.node)
        return fail("there is no host {}", quote(given.operands.front()));
    int wanted = 0;
    for (const PartitionStatus& queue : node.partitions) wanted += queue.reserved_cpus;
    const int running = node.cpus - node.free_cpus;
    const int reserved = std::min(wanted, node.free_cpus);
    return Output{
        fmt::format("HOST_NAME          STATUS       JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV\n{:<18} "
                    "{:<12}    - {:>6} {:>6} {:>6}      0      0 {:>6}\n",
                    node.node, node.drained.empty() && node.free_cpus > 0 ? "ok" : "closed", node.cpus,
                    running + reserved, running, reserved)};
}

}  // namespace

std::vector<Subcommand> lsf_fronts() {
    const Option user{"user,u", "NAME", "or all; default: you"};
    const Option queue{"partition,q", "QUEUE", "only those in it"};
    const Option name{"name,J", "NAME", "only those of that name"};
    const Option wide{"wide,w", nullptr, "cut no name short"};
    return {{.name = "bsub", .reads_own_options = true, .run = bsub},
            {.name = "bjobs",
             .operands = "[JOB...]",
             .summary = "List your unfinished jobs",
             .most_operands = Subcommand::many,
             .options = {user,
                         queue,
                         name,
                         wide,
                         {"all,a", nullptr, "those of the last hour too"},
                         {"done,d", nullptr, "only those"},
                         {"pending,p", nullptr, "waiting ones, with the reason"},
                         {"running,r", nullptr, "running ones"},
                         {"noheader", nullptr, "no heading"}},
             .run = bjobs},
            {.name = "bkill",
             .operands = "JOB...",
             .summary = "End jobs; 0 is all of yours",
             .most_operands = Subcommand::many,
             .options = {user, queue, name, {"signal,s", "SIGNAL", "only send this"}},
             .run = bkill},
            {.name = "bqueues",
             .operands = "[QUEUE...]",
             .summary = "Show the queues, in slots",
             .most_operands = Subcommand::many,
             .options = {wide},
             .run = bqueues},
            {.name = "bhosts",
             .operands = "[HOST]",
             .summary = "Show the node, in slots",
             .most_operands = 1,
             .options = {wide},
             .run = bhosts}};
}

}  // namespace jw
