// squeue and sprio.

#include "agent/ctl/fronts/columns.hpp"
#include "agent/ctl/fronts/fronts.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

using Text = std::string;
using J = const JobSummary&;

Text points(double priority) {
    return fmt::format("{:.0f}", priority);
}

Priority priority_of(J job) {
    return job.standing.value_or(Standing{}).priority;
}

constexpr auto job_columns = std::to_array<Column<JobSummary>>(
    {{'i', "JOBID", slurm_id},
     {'A', "JOBID", slurm_number},
     {'F', "ARRAY_JOB_ID", [](J j) { return j.id.substr(0, j.id.find('_')); }},
     {'K', "ARRAY_TASK_ID",
      [](J j) {
          return !j.array_tasks.empty() ? j.array_tasks
                 : j.number.empty()     ? "N/A"
                                        : j.id.substr(j.id.find('_') + 1);
      }},
     {'P', "PARTITION", [](J j) { return j.partition; }},
     {'j', "NAME", [](J j) { return j.name.value_or("-"); }},
     {'u', "USER", [](J j) { return j.user; }},
     {'a', "ACCOUNT", [](J j) { return or_null(j.account); }},
     {'q', "QOS", [](J j) { return or_null(j.qos); }},
     {'t', "ST", slurm_state_code},
     {'T', "STATE", slurm_state},
     {'M', "TIME", [](J j) { return slurm_duration(j.run_time); }, false},
     {'l', "TIME_LIMIT", [](J j) { return j.time_limit ? slurm_duration(*j.time_limit) : "UNLIMITED"; },
      false},
     {'L', "TIME_LEFT",
      [](J j) { return j.time_limit ? slurm_duration(*j.time_limit - j.run_time) : "UNLIMITED"; }, false},
     {'D', "NODES", [](J) { return Text("1"); }},
     {'C', "CPUS", [](J j) { return std::to_string(j.cpus); }},
     {'m', "MIN_MEMORY", [](J j) { return slurm_size(j.memory_limit.value_or(Bytes{})); }},
     {'N', "NODELIST", [](J j) { return j.started ? j.node : ""; }},
     {'B', "EXEC_HOST", [](J j) { return j.started ? j.node : "n/a"; }},
     {'Y', "SCHEDNODES", [](J j) { return j.standing && j.standing->expected_start ? j.node : "(null)"; }},
     {'R', "NODELIST(REASON)", [](J j) { return j.started ? j.node : "(" + slurm_reason(j) + ")"; }},
     {'r', "REASON", slurm_reason},
     {'Q', "PRIORITY", slurm_priority},
     {'V', "SUBMIT_TIME", [](J j) { return slurm_date(j.submitted, ""); }},
     {'S', "START_TIME",
      [](J j) { return slurm_date(j.standing ? j.standing->expected_start : j.started, "N/A"); }},
     {'e', "END_TIME", [](J j) { return slurm_date(slurm_end(j), "N/A"); }}});

Result<Output> squeue(const Invocation& given) {
    // Slurm forgets an ended job after five minutes.
    const std::string states = given.text("states", given.has("start") ? "PD" : "");
    const Call call{.op = Op::jobs, .all = !states.empty(), .since = wall_now() - 5min};
    std::vector<JobSummary> jobs;
    for (J job : filter_jobs(JW_TRY(jobs_named(given.client(), call,
                                               items_of(given.text("jobs", join(given.operands, ","))))),
                             given)) {
        if (JW_TRY(is_in_states(job, states)) &&
            (!given.has("nodelist") || (job.started && job.node == given.text("nodelist"))))
            jobs.push_back(job);
    }
    JW_TRY(is_in_states({}, states));
    if (given.has("array")) jobs = with_each_task(jobs);
    std::ranges::stable_sort(jobs, {}, [](J j) {
        return std::make_tuple(j.partition, j.state, j.standing && slurm_priority(j) == "0",
                               -priority_of(j).total());
    });
    const char* format = given.has("start")  ? "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
                         : given.has("long") ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                                             : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
    const std::string chosen = given.text(
        "format", given.has("long") ? format : environment_variable("SQUEUE_FORMAT").value_or(format));
    return Output{long_heading(given) +
                  JW_TRY(format_rows<JobSummary>(chosen, job_columns, jobs, !given.has("noheader")))};
}

constexpr auto priority_columns = std::to_array<Column<JobSummary>>(
    {{'i', "JOBID", [](J j) { return j.id; }},
     {'r', "PARTITION", [](J j) { return j.partition; }},
     {'u', "USER", [](J j) { return j.user; }},
     {'Y', "PRIORITY", [](J j) { return j.submitted == WallTime{} ? "" : points(priority_of(j).total()); }},
     {'S', "SITE", [](J j) { return Text(j.submitted == WallTime{} ? "1" : "0"); }},
     {'A', "AGE", [](J j) { return points(priority_of(j).age); }},
     {'F', "FAIRSHARE", [](J j) { return points(priority_of(j).fair_share); }},
     {'J', "JOBSIZE", [](J j) { return points(priority_of(j).size); }},
     {'Q', "QOS", [](J j) { return points(priority_of(j).qos); }},
     {'N', "NICE", [](J j) { return points(priority_of(j).nice); }}});

Result<Output> sprio(const Invocation& given) {
    const PriorityWeights weights =
        JW_TRY(given.client().call({.op = Op::shares})).weights.value_or(PriorityWeights{});
    std::string format = given.has("long") ? "%.15i %9r %.8u %.10Y %.10S" : "%.15i %9r %.10Y %.10S";
    for (const auto& [weight, field] : {std::pair{weights.age, " %.10A"},
                                        {weights.fair_share, " %.10F"},
                                        {weights.size, " %.10J"},
                                        {weights.qos, " %.10Q"},
                                        {0.0, " %.11N"}}) {
        if (weight > 0 || given.has("long")) format += field;
    }
    std::vector<JobSummary> jobs = filter_jobs(
        JW_TRY(jobs_named(given.client(), {.op = Op::jobs}, items_of(given.text("jobs")))), given);
    std::erase_if(jobs, [](J job) { return !job.standing || slurm_priority(job) == "0"; });
    if (given.has("weights"))
        jobs = {
            {.id = "Weights",
             .standing = Standing{.priority = {weights.fair_share, weights.age, weights.size, weights.qos}}}};
    return Output{JW_TRY(format_rows<JobSummary>(given.text("format", format), priority_columns, jobs,
                                                 !given.has("noheader")))};
}

}  // namespace

std::vector<Subcommand> slurm_list_fronts() {
    const Option format{"format,o", "FORMAT", "the columns, such as \"%.10i %P\""};
    const Option no_header{"noheader,h", nullptr, "no heading"};
    const Option longer{"long,l", nullptr, "more columns"};
    const Option partitions{"partition,p", "LIST", "only these"};
    const Option users{"user,u", "LIST", "only their jobs"};
    const Option jobs{"jobs,j", "LIST", "only these"};
    const Option all{"all,a", nullptr, "hidden partitions too, of which there are none"};
    return {{.name = "squeue",
             .summary = "List running and waiting jobs",
             .options = {format,
                         no_header,
                         longer,
                         partitions,
                         users,
                         jobs,
                         all,
                         {"me", nullptr, "only yours"},
                         {"name,n", "LIST", "only those of these names"},
                         {"account,A", "LIST", "only those under these"},
                         {"qos,q", "LIST", "only those of these"},
                         {"states,t", "LIST", "such as PD,R or all"},
                         {"nodelist,w", "NODE", "only those that run there"},
                         {"array,r", nullptr, "a line for each task"},
                         {"start", nullptr, "reserved starts"}},
             .run = squeue},
            {.name = "sprio",
             .summary = "Show the priorities of waiting jobs, by factor",
             .options = {format,
                         no_header,
                         longer,
                         partitions,
                         users,
                         jobs,
                         {"weights,w", nullptr, "the weights of the factors"}},
             .run = sprio}};
}

}  // namespace jw
