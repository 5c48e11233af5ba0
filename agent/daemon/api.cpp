#include "agent/daemon/api.hpp"

#include "agent/base/text.hpp"
#include "agent/wire/codec.hpp"

namespace jw {
namespace {

constexpr int jobs_in_page = 200;

bool is_admin(const Owner& caller) {
    return caller.uid == 0 || caller.uid == ::geteuid();
}

bool may_see(const Owner& caller, const Job& job) {
    return is_admin(caller) || caller.uid == job.owner.uid;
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
    } else if (call->op == Op::submit || call->op == Op::cancel) {
        // These record who called. Queries need no name, so they never wait for the name service.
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
    case Op::submit: return submit(call, caller);
    case Op::cancel: return cancel(call, caller);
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
    std::optional<Job> stored = JW_TRY(daemon_.services().store.find(id));
    if (!stored)
        return fail("there is no job {}", quote(id)).with_hint("`agentctl jobs --all` lists the known ones");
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
    if (JW_TRY(daemon_.services().store.find(call.id))) reply.job = JW_TRY(find_own(call.id, caller));
    return reply;
}

Result<Reply> Api::submit(const Call& call, const Owner& caller) {
    if (!call.request || !call.launch) return fail("the submission lacks its request or its script");
    JW_TRY(daemon_.scheduling());
    if (::geteuid() != 0 && caller.uid != ::geteuid()) {
        return fail("this daemon is not root, so it runs only the jobs of uid {}", ::geteuid());
    }
    const Job job = JW_TRY(daemon_.batch().submit(caller, *call.request, *call.launch));
    Reply reply{.jobs = {summarise(job, true)}};
    if (!job.request.mail_user.empty() && !daemon_.services().settings.notify.mail) {
        reply.warnings.emplace_back("--mail-user has no effect: this node sends no mail");
    }
    return reply;
}

Result<Reply> Api::cancel(const Call& call, const Owner& caller) {
    const Job job = JW_TRY(find_own(call.id, caller));
    if (job.scheduler != Scheduler::jobwarden)
        return fail("job {} is not jobwarden's own", job.id).with_hint("cancel it through its scheduler");
    JW_TRY(daemon_.batch().cancel(job, caller.name));
    Reply reply{.jobs = {summarise(find(call.id).value_or(job), true)}};
    if (job.has_ended()) reply.warnings.push_back(fmt::format("job {} had already ended", job.id));
    return reply;
}

Result<Reply> Api::list(const Call& call, const Owner& caller) {
    const std::vector<Job> page = JW_TRY(daemon_.services().store.list(call.after, call.all, jobs_in_page));
    Reply reply;
    for (const Job& stored : page) {
        const Watch* watch = daemon_.guard().find(stored.key);
        reply.jobs.push_back(summarise(watch != nullptr ? watch->job() : stored, may_see(caller, stored)));
    }
    if (page.size() == jobs_in_page) reply.more_after = page.back().key;
    return reply;
}

Result<Reply> Api::topology(const Owner& caller) {
    Reply reply{.status = daemon_.status(), .topology = daemon_.batch().queue().topology()};
    for (const auto& [key, watch] : daemon_.guard().watches())
        reply.jobs.push_back(watch.summary(may_see(caller, watch.job())));
    return reply;
}

Result<> Api::wait(Ticket ticket, const Call& call, const Owner& caller) {
    const Job job = JW_TRY(find(call.id));
    waiters_[ticket] = {job.key, may_see(caller, job)};
    if (job.has_ended()) release_waiters(job.key);
    return {};
}

void Api::release_waiters(JobKey job) {
    if (daemon_.guard().find(job) != nullptr || daemon_.guard().notifier().is_writing(job)) return;
    std::vector<std::pair<Ticket, Waiter>> due;
    std::ranges::copy_if(waiters_, std::back_inserter(due),
                         [job](const auto& entry) { return entry.second.job == job; });
    if (due.empty()) return;
    const Result<Job> record = daemon_.services().store.job(job);
    if (record && !record->has_ended()) return;
    for (const auto& [ticket, waiter] : due) {
        waiters_.erase(ticket);
        answer(ticket, record ? Result<Reply>(Reply{.jobs = {summarise(*record, waiter.sees_details)}})
                              : record.error());
    }
}

}  // namespace jw
