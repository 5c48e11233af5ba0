#include "agent/model/status.hpp"

#include "agent/base/text.hpp"

namespace jw {

JobSummary summarise(const Job& job, bool with_details) {
    JobSummary row{.id = job.id,
                   .state = job.state,
                   .scheduler = job.scheduler,
                   .user = job.owner.name,
                   .partition = job.request.partition,
                   .cpus = job.cpus(),
                   .cpuset = job.allocation.cpuset,
                   .run_time = job.run_time,
                   .node = job.node,
                   .number = job.task ? job.alias : "",
                   .array_tasks = job.array ? job.array->waiting + job.array->dropped : "",
                   .array_limit = job.request.array_limit,
                   .qos = job.request.qos,
                   .account = job.request.account,
                   .submitted = job.submitted,
                   .started = job.started,
                   .ended = job.ended,
                   .time_limit = job.request.time_limit};
    if (!with_details) return row;
    row.name = job.request.name;
    row.reason = job.reason;
    row.memory_limit = job.request.memory;
    row.findings = job.findings;
    row.cpu_time = job.usage.cpu_time;
    if (job.exit) {
        row.exit_code = job.exit->code;
        row.signal = job.exit->signal;
    }
    row.throttled = job.custody && (job.custody->cpu_throttle || job.custody->memory_hold);
    if (job.has_ended()) {
        const Span life = job.usage.timeline.total();
        row.use = life.use();
        row.demand = life.demand();
        row.busy = life.busy();
        row.memory = job.memory_peak();
    } else if (job.latest) {
        row.memory = job.latest->memory;
        if (const auto& cpu = job.latest->cpu) {
            row.use = cpu->use;
            row.demand = cpu->demand;
            row.busy = cpu->busy;
            row.blocked = cpu->blocked;
        }
    }
    return row;
}

Error no_such_job(std::string_view id) {
    return fail("there is no job {}", quote(id)).with_hint("`agentctl jobs --all` lists the known ones");
}

const JobSummary* holder_of(const CpuSet& cpus, const std::vector<JobSummary>& running) {
    const auto holder =
        std::ranges::find_if(running, [&](const JobSummary& job) { return !(job.cpuset & cpus).empty(); });
    return holder == running.end() ? nullptr : &*holder;
}

}  // namespace jw
