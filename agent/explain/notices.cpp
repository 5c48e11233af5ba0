#include "agent/explain/notices.hpp"
#include "agent/base/text.hpp"
#include "agent/explain/account.hpp"
#include "agent/explain/pages.hpp"

namespace jw {
namespace {

std::string consequence(const Job& job, const Step& step, const Policy& policy) {
    if (step.reason == Reason::memory_limit) {
        if (step.rung == Rung::throttle)
            return fmt::format("It is held back for {}.", format_duration(policy.memory.throttle_for));
        if (policy.memory.action == Rung::warn) return "";
        return policy.memory.action == Rung::kill ? "Past the limit, it is killed."
                                                  : "Past the limit, it is held back.";
    }
    const bool threads = step.reason == Reason::thread_oversubscription;
    const Schedule& schedule = threads ? policy.threads.schedule : policy.io.schedule;
    const Rung action = threads ? policy.threads.action : policy.io.action;
    const auto in = [&](Duration after) {
        if (step.rung == Rung::throttle) return format_duration(after - schedule.throttle_after);
        return format_duration(std::max(after - schedule.warn_after, schedule.warn_grace));
    };
    std::vector<std::string> next;
    if (threads && step.rung < Rung::throttle && action >= Rung::throttle)
        next.push_back("it will be throttled in " + in(schedule.throttle_after));
    if (action == Rung::kill) next.push_back("it may be killed in " + in(schedule.kill_after));
    const std::string now = step.rung == Rung::throttle
                                ? fmt::format("It is now held to {}. ", count_of(job.allocation.cpus, "CPU"))
                                : "";
    return std::string(
        trim(next.empty() ? now : fmt::format("{}If this goes on, {}.", now, join(next, ", and "))));
}

Notice notice(const Job& job, std::string event, Reason reason, std::string summary, bool with_advice) {
    std::string text = summary + "\n";
    if (with_advice) text += format_advice(advise(job, reason), "  ");
    text += fmt::format("  More: agentctl why-killed {}\n", job.id);
    return {std::move(event), reason, std::move(summary), std::move(text)};
}

}  // namespace

Notice step_notice(const Job& job, const Step& step, const Policy& policy) {
    const std::string event(name_of(step.rung));
    if (step.rung == Rung::kill) return notice(job, event, step.reason, headline(job), true);
    const std::string summary =
        fmt::format("{}: job {} {}. {}", step.rung == Rung::warn ? "Warning" : "Throttled", label(job),
                    offence(job, step.reason), consequence(job, step, policy));
    return notice(job, event, step.reason, std::string(trim(summary)), step.rung == Rung::warn);
}

Notice event_notice(const Job& job) {
    return notice(job, job.reason == Reason::signal ? "signal" : "oom", job.reason, headline(job), true);
}

Notice requested_notice(const Job& job, MailType event) {
    const std::string name(name_of(event));
    const bool as_array = job.task && !contains(job.request.mail, MailType::array_tasks);
    if (event == MailType::begin)
        return {name, Reason::none, "",
                fmt::format("{} {} has started.\n", as_array ? "The array of job" : "Job", label(job))};
    if (event == MailType::requeue)
        return {name, Reason::none, "",
                fmt::format("Job {} was requeued, and waits to run again.\n", label(job))};
    return {name, job.reason, "", why_killed_page({.lead = job, .source = "daemon"}, Charset::ascii)};
}

}  // namespace jw
