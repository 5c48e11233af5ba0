#include "agent/daemon/orders.hpp"

#include "agent/base/text.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "agent/script/submission.hpp"

namespace jw {
namespace {

Result<> mark(Batch& batch, Job job, Op op, const Owner& caller) {
    if (job.array ? job.array->waiting.empty() : job.state != JobState::pending)
        return fail("job {} is not waiting", job.id);
    Queued& marks = job.queued;
    if (marks.held_by_admin && !is_admin(caller))
        return fail("an admin holds job {}, so only an admin can release it", job.id);
    if (op == Op::release && !marks.held) return fail("job {} is not held", job.id);
    if (op == Op::release) marks.since = wall_now();
    marks.held = op == Op::hold;
    marks.held_by_admin = marks.held && caller.uid != job.owner.uid;
    marks.forced = op == Op::force;
    return batch.books().amend(job);
}

Result<> command_one(Daemon& daemon, const Call& call, const Job& job, const Owner& caller) {
    if (call.op == Op::requeue) return daemon.batch().requeue(job, caller.name);
    if (call.op != Op::signal) return mark(daemon.batch(), job, call.op, caller);
    if (!call.signal || call.signal->signal < 1 || call.signal->signal > 64)
        return fail("there is no such signal");
    return daemon.batch().signal(job, *call.signal, caller.name);
}

}  // namespace

bool is_admin(const Owner& caller) {
    return caller.uid == 0 || caller.uid == ::geteuid();
}

Result<Reply> submit(Daemon& daemon, const Call& call, const Owner& caller) {
    if (!call.request || !call.launch) return fail("the submission lacks its request or its script");
    JW_TRY(daemon.scheduling());
    if (::geteuid() != 0 && caller.uid != ::geteuid())
        return fail("this daemon is not root, so it runs only the jobs of uid {}", ::geteuid());
    JW_TRY(check_launch(*call.launch));
    Reply reply;
    Batch& batch = daemon.batch();
    Job job = JW_TRY(batch.books().admit(caller, *call.request, *call.launch, reply.warnings));
    job.queued.held = call.hold;
    if (!call.test_only) JW_TRY(batch.submit(job, *call.launch));
    reply.jobs = {summarise(job, true)};
    if ((!job.request.mail_user.empty() || !job.request.mail.empty()) &&
        !daemon.services().settings.notify.mail)
        reply.warnings.emplace_back("--mail-user and --mail-type have no effect: this node sends no mail");
    if (!batch.queue().drained().empty())
        reply.warnings.push_back("nothing starts while the node is drained: " + batch.queue().drained());
    return reply;
}

Result<Reply> command_job(Daemon& daemon, const Call& call, const Job& job, const Owner& caller) {
    if (job.scheduler != Scheduler::jobwarden)
        return fail("job {} is not jobwarden's own", job.id)
            .with_hint(fmt::format("{} it through its scheduler", name_of(call.op)));
    if (call.op == Op::force && !is_admin(caller)) return fail("only an admin can force a job to start");
    Reply reply;
    if (call.op == Op::cancel) {
        JW_TRY(
            daemon.batch().cancel(job, {.reason = Reason::cancelled, .by = caller.name}, call.only_waiting));
        if (job.has_ended()) reply.warnings.push_back(fmt::format("job {} had already ended", job.id));
    } else {
        Result<> outcome = command_one(daemon, call, job, caller);
        for (const Job& task : JW_TRY(daemon.batch().books().tasks_of(job))) {
            if (command_one(daemon, call, task, caller)) outcome = {};
        }
        JW_TRY(outcome);
    }
    if (call.op == Op::force)
        log(Level::info, fmt::format("{} forces job {} to start", caller.name, job.id), job.id);
    daemon.batch().dispatch_soon();
    return reply;
}

Result<Reply> drain(Daemon& daemon, const Call& call, const Owner& caller) {
    if (!is_admin(caller)) return fail("only an admin can {} the node", name_of(call.op));
    JW_TRY(daemon.scheduling());
    const std::string reason = call.reason.empty() ? caller.name + " gave no reason" : printable(call.reason);
    JW_TRY(daemon.batch().books().drain(call.op == Op::drain ? reason : ""));
    log(Level::info, call.op == Op::drain ? "the node is drained: " + reason : "the node is resumed");
    daemon.batch().dispatch_soon();
    return Reply{.status = daemon.status()};
}

}  // namespace jw
