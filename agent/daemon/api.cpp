#include "agent/daemon/api.hpp"

#include "agent/daemon/orders.hpp"
#include "agent/os/system.hpp"
#include "agent/wire/codec.hpp"

namespace jw {
namespace {

constexpr int jobs_in_page = 200;

/// These record who called. Queries need no name, so they never wait for the name service.
constexpr std::array orders{Op::submit, Op::cancel, Op::hold,  Op::release, Op::requeue,
                            Op::force,  Op::signal, Op::drain, Op::resume};

bool may_see(const Owner& caller, const Job& job) {
    return is_admin(caller) || caller.uid == job.owner.uid;
}

/// A task that has no record yet waits as a part of its array.
JobRef queued_as(const Job& job) {
    return job.key == JobKey::none ? JobRef{job.ref().job} : job.ref();
}

std::string refusal(const Error& error) {
    return encode(Reply{.error = error});
}

}  // namespace

Result<std::unique_ptr<Api>> Api::open(Daemon& daemon) {
    std::unique_ptr<Api> api(new Api(daemon));
    const std::string& path = daemon.services().settings.agent.socket;
    JW_TRY(make_directories(path.substr(0, path.rfind('/') + 1), 0755));
    const Server::Handlers handlers{
        .on_line = [self = api.get()](Ticket ticket, const Owner& caller,
                                      std::string_view line) { self->receive(ticket, caller, line); },
        .on_close = [self = api.get()](Ticket ticket) { self->waiters_.erase(ticket); },
        .refusal = refusal};
    api->server_ = JW_TRY(Server::create(daemon.services().loop, path, largest_message, handlers));
    return api;
}

void Api::answer(Ticket ticket, const Result<Reply>& reply) {
    server_->reply(ticket, reply ? encode(*reply) : refusal(reply.error()));
}

void Api::receive(Ticket ticket, const Owner& caller, std::string_view line) {
    Result<Call> call = decode<Call>(line);
    if (call && call->version > protocol_version)
        call = fail("this daemon is older than agentctl, and must be restarted or upgraded");
    if (!call) {
        answer(ticket, call.error());
    } else if (call->op == Op::wait) {
        if (const auto waiting = wait(ticket, *call, caller); !waiting) answer(ticket, waiting.error());
    } else if (contains(orders, call->op)) {
        daemon_.services().names->look_up(caller,
                                          [this, ticket, call = *std::move(call)](const Owner& named) {
                                              if (server_->is_open(ticket))
                                                  answer(ticket, perform(call, named));
                                          });
    } else {
        answer(ticket, perform(*call, caller));
    }
}

Result<Reply> Api::perform(const Call& call, const Owner& caller) {
    Reply reply;
    switch (call.op) {
    case Op::submit: return submit(daemon_, call, caller);
    case Op::cancel:
    case Op::hold:
    case Op::release:
    case Op::requeue:
    case Op::force:
    case Op::signal: return command(call, caller);
    case Op::drain:
    case Op::resume: return drain(daemon_, call, caller);
    case Op::pending: return why_pending(call, caller);
    case Op::shares:
        reply.shares = daemon_.batch().books().queue().shares(wall_now());
        reply.weights = daemon_.services().settings.scheduler.priority;
        break;
    case Op::jobs: return list(call, caller);
    case Op::topology: return topology(caller);
    case Op::job: return explain(call, caller);
    case Op::logins:
        for (const LoginCase& login : daemon_.login_cases()) {
            if (is_admin(caller) || caller.uid == login.uid) reply.logins.push_back(login);
        }
        break;
    case Op::status: reply.status = daemon_.status(); break;
    case Op::flush_recorder:
        if (!is_admin(caller))
            return fail("only an admin can replay the recording, which holds everyone's jobs");
        reply.recording = JW_TRY(daemon_.guard().recorder().flush());
        break;
    case Op::wait: break;
    }
    return reply;
}

Result<Job> Api::find(const std::string& id) {
    std::optional<Job> stored = JW_TRY(daemon_.batch().books().finder().find(id));
    for (const auto& [key, watch] : daemon_.guard().watches()) {
        if (!stored && watch.job().id == id) return watch.job();  // the store has not taken it
    }
    if (!stored) return no_such_job(id);
    const Watch* watch = daemon_.guard().find(stored->key);
    return watch != nullptr ? watch->job() : *std::move(stored);
}

Result<Job> Api::find_own(const std::string& id, const Owner& caller) {
    Job job = JW_TRY(find(id));
    if (!may_see(caller, job))
        return Error{fmt::format("job {} belongs to {}", job.id, job.owner.name), EPERM};
    return job;
}

/// A job that is not known here is no error yet: another node may have published it.
Result<Reply> Api::explain(const Call& call, const Owner& caller) {
    Reply reply{.verdict_dir = daemon_.services().settings.agent.verdict_dir};
    auto job = find_own(call.id, caller);
    if (!job && job.error().what != no_such_job(call.id).what) return job.error();
    reply.job = std::move(job).maybe();
    return reply;
}

Result<Reply> Api::command(const Call& call, const Owner& caller) {
    const Job job = JW_TRY(find_own(call.id, caller));
    Reply reply = JW_TRY(command_job(daemon_, call, job, caller));
    const JobSummary& after = reply.jobs.emplace_back(summary(find(call.id).value_or(job), caller));
    if (call.op == Op::force && after.state == JobState::pending)
        reply.warnings.push_back(
            fmt::format("job {} is first in line, and starts as soon as what it needs is free", job.id));
    return reply;
}

JobSummary Api::summary(const Job& stored, const Owner& caller) {
    const Watch* watch = daemon_.guard().find(stored.key);
    JobSummary row = watch != nullptr ? watch->summary(may_see(caller, stored))
                                      : summarise(stored, may_see(caller, stored));
    if (stored.scheduler == Scheduler::jobwarden)
        row.standing = daemon_.batch().queue().standing(queued_as(stored));
    return row;
}

Result<Reply> Api::why_pending(const Call& call, const Owner& caller) {
    const Job job = JW_TRY(find_own(call.id, caller));
    if (job.scheduler != Scheduler::jobwarden)
        return fail("job {} is not jobwarden's own", job.id).with_hint("ask its scheduler");
    Reply reply{.jobs = {summary(job, caller)}, .weights = daemon_.services().settings.scheduler.priority};
    reply.jobs.front().standing = daemon_.batch().books().queue().explain(queued_as(job), wall_now());
    return reply;
}

Result<Reply> Api::list(const Call& call, const Owner& caller) {
    Selection selection{call.after, call.all ? std::optional(call.since) : std::nullopt, call.id,
                        jobs_in_page};
    std::vector<Job> page = JW_TRY(daemon_.services().store.list(selection));
    Reply reply{.more_after = page.size() == jobs_in_page ? page.back().key : JobKey::none};
    if (!call.id.empty() && call.after == JobKey::none) {
        Job job = JW_TRY(find(call.id));
        if (call.all || !job.has_ended()) page.insert(page.begin(), std::move(job));
    }
    for (const auto& [key, watch] : daemon_.guard().watches()) {
        const bool last_page = reply.more_after == JobKey::none && call.id.empty();
        if (last_page && !daemon_.services().store_problem.empty() && !daemon_.services().store.job(key))
            page.push_back(watch.job());
    }
    for (const Job& job : page) {
        // An array's own line stands for the tasks that have none.
        if (job.array && job.array->waiting.empty() && (!call.all || job.array->dropped.empty())) continue;
        JobSummary& row = reply.jobs.emplace_back(summary(job, caller));
        if (!job.array) continue;
        row.state = job.array->waiting.empty() ? JobState::cancelled : JobState::pending;
        row.started.reset();
    }
    return reply;
}

Result<Reply> Api::topology(const Owner& caller) {
    Reply reply{.status = daemon_.status(), .topology = daemon_.batch().queue().inventory().topology()};
    for (const auto& [key, watch] : daemon_.guard().watches())
        reply.jobs.push_back(watch.summary(may_see(caller, watch.job())));
    return reply;
}

Result<> Api::wait(Ticket ticket, const Call& call, const Owner& caller) {
    const Job job = JW_TRY(find(call.id));
    if (job.has_ended() && !daemon_.guard().notifier().is_writing(job.key)) {
        answer(ticket, Reply{.jobs = {summary(job, caller)}});
    } else {
        waiters_[ticket] = {job.key == JobKey::none ? job.ref().job : job.key, job.id, caller};
    }
    return {};
}

void Api::release_waiters(JobKey job) {
    const auto may_be_its = [job](const auto& entry) {
        return entry.second.job == job || entry.second.id.find('_') != std::string::npos;
    };
    if (std::ranges::none_of(waiters_, may_be_its) || daemon_.guard().find(job) != nullptr ||
        daemon_.guard().notifier().is_writing(job))
        return;
    const Result<Job> ended = daemon_.services().store.job(job);
    if (ended && !ended->has_ended()) return;
    std::vector<std::pair<Ticket, Waiter>> due;
    std::ranges::copy_if(waiters_, std::back_inserter(due), [&](const auto& entry) {
        return entry.second.job == job || (ended && ended->task && entry.second.id == ended->id);
    });
    for (const auto& [ticket, waiter] : due) {
        waiters_.erase(ticket);
        const Result<Job> record = ended && ended->array ? find(waiter.id) : ended;
        answer(ticket,
               record ? Result<Reply>(Reply{.jobs = {summary(*record, waiter.caller)}}) : record.error());
    }
}

}  // namespace jw
