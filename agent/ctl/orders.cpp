// The commands that change a job or the node.

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/script/forms.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

template <Op op>
Result<Output> order(const Invocation& given) {
    Call call{.op = op};
    if (given.has("signal")) {
        const auto signal = parse_signal(given.text("signal"));
        if (!signal) return usage_error(signal.error());
        call = {.op = Op::signal, .signal = SignalOrder{*signal, Recipients::all}};
    }
    const std::vector<JobSummary> jobs = JW_TRY(order_each(given.client(), call, given.operands));
    return Output{given.has("json") ? jobs_json(jobs) : ""};
}

template <Op op>
Result<Output> drain(const Invocation& given) {
    const Reply reply = JW_TRY(given.client().call({.op = op, .reason = join(given.operands, " ")}));
    return Output{given.has("json") ? status_json(reply.status.value_or(NodeStatus{})) : ""};
}

Subcommand on_jobs(const char* name, const char* summary, Result<Output> (*run)(const Invocation&),
                   std::vector<Option> options = {}) {
    return {.name = name,
            .operands = "JOB...",
            .summary = summary,
            .least_operands = 1,
            .most_operands = Subcommand::many,
            .options = std::move(options),
            .run = run};
}

}  // namespace

std::vector<Subcommand> order_commands() {
    return {
        on_jobs("cancel", "End jobs, or take them off the queue", order<Op::cancel>,
                {{"signal,s", "SIGNAL", "only send this to their processes"}}),
        on_jobs("hold", "Keep waiting jobs from starting", order<Op::hold>),
        on_jobs("release", "Let held jobs start", order<Op::release>),
        on_jobs("requeue", "Stop running jobs, and queue them again", order<Op::requeue>),
        on_jobs("force", "For admins: start jobs ahead of all others, and past any cap", order<Op::force>),
        {.name = "drain",
         .operands = "[REASON]",
         .summary = "For admins: let no job start",
         .most_operands = Subcommand::many,
         .run = drain<Op::drain>},
        {.name = "resume", .summary = "For admins: let jobs start again", .run = drain<Op::resume>}};
}

}  // namespace jw
