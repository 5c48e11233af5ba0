

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/ctl/lookup.hpp"
#include "agent/ctl/picture.hpp"
#include "agent/ctl/table.hpp"
#include "agent/explain/outsiders.hpp"
#include "agent/explain/screen.hpp"
#include "agent/os/system.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

std::string jobs_table(const std::vector<JobSummary>& jobs) {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(jobs.size());
    for (const JobSummary& job : jobs) {
        rows.push_back(
            {job.array_tasks.empty() ? job.id
                                     : fmt::format("{}_[{}]", job.id, printable(job.array_tasks, 20)),
             printable(job.name.value_or("-"), 20), job.user, std::string(name_of(job.state)),
             job.run_time > 0s ? format_duration(job.run_time) : "-",
             job.cpus > 0 ? std::to_string(job.cpus) : "?", format_rate(job.use), format_rate(job.busy),
             job.memory ? format_size(*job.memory) : "-",
             job.standing && job.standing->reason != Wait::none ? std::string(name_of(job.standing->reason))
                                                                : note_on(job)});
    }
    return format_table(
        {"JOB", "NAME", "USER", "STATE", ">TIME", ">CPUS", ">USE", ">BUSY", ">MEMORY", "NOTE"}, rows);
}

Result<std::string> jobs(const Invocation& given) {
    const auto age = parse_duration(given.text("since", "0s"));
    if (!age) return usage_error(age.error());
    const Call call{.op = Op::jobs,
                    .all = given.has("all") || given.has("since"),
                    .since = given.has("since") ? wall_now() - *age : WallTime{}};
    const std::vector<JobSummary> all = JW_TRY(list_jobs(given.client(), call));
    if (given.has("json")) return jobs_json(all);
    if (all.empty())
        return std::string(call.all ? "No jobs.\n"
                                    : "No jobs are running or waiting. --all lists ended ones too.\n");
    return jobs_table(all);
}

Result<std::string> wait(const Invocation& given) {
    std::vector<JobSummary> ended;
    std::string text;
    for (const std::string& id : given.operands) {
        const JobSummary& job =
            ended.emplace_back(JW_TRY(given.client().call_patiently({.op = Op::wait, .id = id})).jobs.at(0));
        if (job.state == JobState::completed && job.reason.value_or(Reason::none) == Reason::none) continue;
        text +=
            fmt::format("Job {0} ended as {1}; see agentctl why-killed {0}\n", job.id, name_of(job.state));
    }
    return given.has("json") ? jobs_json(ended) : text;
}

Result<std::string> status(const Invocation& given) {
    const NodeStatus node = JW_TRY(status_of(given.client()));
    if (given.has("json")) return status_json(node);
    const char* scheduler = !node.scheduling ? "off"
                            : node.binding   ? "on; jobs are bound to their cores"
                                             : "on; jobs share the CPUs";
    std::string text = fmt::format(
        "Node       {}: {}\nJobs       {} running, {} waiting\nCPUs       {} of {} free; load {}\nScheduler  "
        "{}\nSensor     {}\n"
        "Cgroups    {}\nMetrics    {}\nVersion    {}\n",
        node.node, name_of(node.state), node.running, node.pending, node.free_cpus, node.cpus,
        node.load ? fmt::format("{:.1f}", *node.load) : "unknown", scheduler, name_of(node.sensor),
        node.cgroups, node.metrics_url.empty() ? "off" : node.metrics_url, node.version);
    if (!node.drained.empty()) text += wrap(node.drained, "Drained    ");
    for (const Stray& stray : node.strays) {
        const std::string done =
            stray.reached == Rung::observe ? "" : fmt::format("; action: {}", name_of(stray.reached));
        text +=
            wrap(describe(stray) + (stray.spared.empty() ? done : "; only reported, since " + stray.spared),
                 "Strays     ");
    }
    if (!node.discovery_problem.empty()) text += wrap(node.discovery_problem, "Unknown    ");
    if (node.unpublished > 0) text += fmt::format("Verdicts   {} not yet published\n", node.unpublished);
    if (node.lost_events > 0) text += fmt::format("Lost       {} events of the sensor\n", node.lost_events);
    if (!node.store_problem.empty()) text += wrap(node.store_problem, "Store      ");
    for (const Limitation& limitation : node.limitations) text += wrap(limitation.text, "Limited    ");
    return text;
}

Result<std::string> topology(const Invocation& given) {
    const Reply reply = JW_TRY(given.client().call({.op = Op::topology}));
    const Topology node = JW_TRY(expect(reply.topology));
    return given.has("json") ? topology_json(node, reply.jobs) : draw_topology(node, reply.jobs);
}

template <auto json, auto page>
Result<std::string> show_job(const Invocation& given) {
    const Story story = JW_TRY(look_up_job(given));
    return given.has("json") ? json(story) : page(story, terminal_charset());
}

Result<std::string> why_throttled(const Invocation& given) {
    const Reply reply = JW_TRY(given.client().call({.op = Op::logins}));
    if (given.has("json")) return logins_json(reply.logins);
    std::vector<std::string> pages;
    pages.reserve(reply.logins.size());
    for (const LoginCase& login : reply.logins) {
        pages.push_back(login_page(login, format_local_time(login.since),
                                   format_local_time(login.throttled_until.value_or(WallTime{}))));
    }
    return pages.empty()
               ? "No limit on logins has been passed here. For a job, see agentctl why-killed JOB.\n"
               : join(pages, "\n");
}

}  // namespace

std::vector<Subcommand> query_commands() {
    return {{.name = "jobs",
             .summary = "List running and waiting jobs",
             .options = {{"all,a", nullptr, "ended jobs too"},
                         {"since", "AGE", "those that ended in the last so long, such as 1h"}},
             .run = printing<jobs>},
            {.name = "wait",
             .operands = "JOB...",
             .summary = "Return when these jobs have ended",
             .least_operands = 1,
             .most_operands = Subcommand::many,
             .run = printing<wait>},
            {.name = "why-killed",
             .operands = "JOB",
             .summary = "Explain what happened to a job, and what to change",
             .least_operands = 1,
             .most_operands = 1,
             .options = lookup_options(),
             .run = printing<show_job<verdict_json, why_killed_page>>},
            {.name = "report",
             .operands = "JOB",
             .summary = "Show what a job has used, and what to ask for next time",
             .least_operands = 1,
             .most_operands = 1,
             .options = lookup_options(),
             .run = printing<show_job<report_json, report_page>>},
            {.name = "why-throttled",
             .summary = "Explain a warning or a throttle on a login node",
             .run = printing<why_throttled>},
            {.name = "status",
             .summary = "Show the node's state, and what does not work on it",
             .run = printing<status>},
            {.name = "topology",
             .summary = "Draw the node's cores, with the jobs that hold them",
             .run = printing<topology>}};
}

}  // namespace jw
