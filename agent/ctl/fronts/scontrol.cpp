#include "agent/base/text.hpp"
#include "agent/ctl/fronts/fronts.hpp"
#include "agent/os/system.hpp"
#include "agent/script/forms.hpp"

namespace jw {
namespace {

using Words = std::vector<std::string>;

Words describe(const JobSummary& row, const Job& job) {
    const Request& request = job.request;

    const std::string array =
        !row.array_tasks.empty() ? fmt::format(" ArrayJobId={} ArrayTaskId={}", job.id, row.array_tasks)
        : job.task ? fmt::format(" ArrayJobId={} ArrayTaskId={}", JobRef{job.task->job}.str(), job.task->task)
                   : "";
    Words dependencies;
    for (const Dependency& d : request.dependencies)
        dependencies.push_back(fmt::format("{}{}{}", name_of(d.condition), d.job.empty() ? "" : ":", d.job));
    Words resources;
    for (const Amount& amount : request.resources)
        resources.push_back(fmt::format("{}:{}", amount.label(), amount.count));
    Words lines{
        fmt::format("JobId={}{} JobName={}", slurm_number(row), array, request.name),
        fmt::format("UserId={}({}) GroupId={}({})", job.owner.name, job.owner.uid,
                    job.owner.group_names.empty() ? "" : job.owner.group_names.front(), job.owner.gid),
        fmt::format("Priority={} Nice={} Account={} QOS={}", slurm_priority(row), request.nice,
                    or_null(request.account), or_null(request.qos)),
        fmt::format("JobState={} Reason={} Dependency={}", slurm_state(row), slurm_reason(row),
                    or_null(join(dependencies, request.any_dependency ? "?" : ","))),
        fmt::format("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}", request.requeue != false,
                    job.queued.restarts, !request.interactive, slurm_exit_code(row)),
        fmt::format("RunTime={} TimeLimit={} TimeMin={}", slurm_duration(row.run_time, true),
                    row.time_limit ? slurm_duration(*row.time_limit, true) : "UNLIMITED",
                    request.time_min ? slurm_duration(*request.time_min, true) : "N/A"),
        fmt::format("SubmitTime={}", slurm_date(row.submitted, "")),
        fmt::format("StartTime={} EndTime={} Deadline=N/A",
                    slurm_date(row.standing ? row.standing->expected_start : row.started, "Unknown"),
                    slurm_date(slurm_end(row), "Unknown")),
        fmt::format("Partition={}", request.partition),
        fmt::format("NodeList={}", row.started ? job.node : "(null)"),
        fmt::format("NumNodes=1 NumCPUs={} NumTasks={} CPUs/Task={}", row.cpus, std::max(request.tasks, 1),
                    std::max(request.cpus_per_task, 1)),
        fmt::format("MinMemoryNode={}", slurm_size(request.memory.value_or(Bytes{}))),
        "Command=" + or_null(job.paths.command),
        "WorkDir=" + job.paths.directory,
        "StdErr=" + job.paths.error,
        "StdOut=" + job.paths.output};
    if (!resources.empty()) lines.push_back("TresPerNode=" + join(resources, ","));
    if (!request.comment.empty()) lines.push_back("Comment=" + request.comment);
    return lines;
}

Result<std::vector<Words>> show_jobs(const Client& client, const Words& ids) {
    std::vector<Words> records;
    const Call call{.op = Op::jobs, .all = true, .since = ids.empty() ? wall_now() - 5min : WallTime{}};
    for (const JobSummary& row : JW_TRY(jobs_named(client, call, ids))) {
        if (!row.name && ids.empty()) continue;  // another user's
        const Reply reply = JW_TRY(client.call({.op = Op::job, .id = row.id}));
        if (reply.job) records.push_back(describe(row, *reply.job));
    }
    return records;
}

Result<std::vector<Words>> show_licences(const Client& client, const Words& names) {
    std::vector<Words> records;
    for (const ResourceStatus& r : JW_TRY(status_of(client)).resources) {
        if (r.kind == "count" && (names.empty() || contains(names, r.name)))
            records.push_back(
                {"LicenseName=" + r.name, fmt::format(" Total={} Used={} Free={} Reserved=0 Remote=no",
                                                      r.total, r.used, r.total - r.used)});
    }
    if (records.empty() && !names.empty()) return fail("there is no licence {}", quote(names.front()));
    return records;
}

Result<Output> show(const Invocation& given, const std::string& what, const Words& rest) {
    const auto is = [&](std::string_view whole) { return what.size() >= 3 && whole.starts_with(what); };
    if (is("hostnames")) {
        const std::string list =
            rest.empty() ? environment_variable("SLURM_JOB_NODELIST").value_or("") : rest.front();
        return Output{join(JW_TRY(expand_hosts(list)), "\n") + "\n"};
    }
    if (!is("jobs") && !is("jobid") && !is("licenses"))
        return usage_error(
            fail("show {} is not supported", quote(what))
                .with_hint("there are job, lic and hostnames; see also sinfo and agentctl partitions"));
    const std::vector<Words> records =
        JW_TRY(is("licenses") ? show_licences(given.client(), rest) : show_jobs(given.client(), rest));
    std::string text;
    for (const Words& lines : records)
        text += join(lines, given.has("oneliner") ? " " : "\n   ") +
                (given.has("oneliner") || is("licenses") ? "\n" : "\n\n");
    return Output{!records.empty() ? text
                  : is("licenses") ? "No licenses configured in Slurm.\n"
                                   : "No jobs in the system\n"};
}

Result<Output> scontrol(const Invocation& given) {
    const std::string verb = lower_case(given.operands.front());
    const Words rest(given.operands.begin() + 1, given.operands.end());
    if (verb == "show") {
        const auto equals = rest.front().find('=');
        return show(given, lower_case(rest.front().substr(0, equals)),
                    equals == std::string::npos ? Words(rest.begin() + 1, rest.end())
                                                : Words{rest.front().substr(equals + 1)});
    }
    if (verb != "hold" && verb != "release" && verb != "requeue")
        return usage_error(
            fail("{} is not supported", quote(verb))
                .with_hint("there are show, hold, release and requeue; see also agentctl --help"));
    JW_TRY(
        order_each(given.client(), {.op = from_name<Op>(verb).value_or(Op::hold)}, JW_TRY(expand_ids(rest))));
    return Output{};
}

}  // namespace

Subcommand scontrol_front() {
    return {.name = "scontrol",
            .operands = "show job|lic|hostnames [NAME], or hold|release|requeue JOB",
            .summary = "Show or command jobs",
            .least_operands = 2,
            .most_operands = Subcommand::many,
            .options = {{"oneliner,o", nullptr, "a line for each record"}},
            .run = scontrol};
}

}  // namespace jw
