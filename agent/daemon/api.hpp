#pragma once

#include <map>
#include <memory>

#include "agent/daemon/daemon.hpp"
#include "agent/loop/server.hpp"
#include "agent/wire/messages.hpp"

namespace jw {

/// Answers agentctl. Everyone sees which jobs there are; details and actions are for the owner and for
/// admins, who are root and the daemon's own user.
class Api {
public:
    static Result<std::unique_ptr<Api>> open(Daemon& daemon);

    /// Answers those who wait for `job`, if it has ended and its last notice is written.
    void release_waiters(JobKey job);

private:
    using Ticket = Server::Ticket;

    explicit Api(Daemon& daemon) : daemon_(daemon) {}
    void receive(Ticket ticket, const Owner& caller, std::string_view line);
    void answer(Ticket ticket, const Result<Reply>& reply);
    Result<Reply> perform(const Call& call, const Owner& caller);
    Result<> wait(Ticket ticket, const Call& call, const Owner& caller);

    Result<Reply> command(const Call& call, const Owner& caller);
    Result<Reply> why_pending(const Call& call, const Owner& caller);
    Result<Reply> explain(const Call& call, const Owner& caller);
    Result<Reply> list(const Call& call, const Owner& caller);
    Result<Reply> topology(const Owner& caller);

    JobSummary summary(const Job& stored, const Owner& caller);
    Result<Job> find(const std::string& id);
    Result<Job> find_own(const std::string& id, const Owner& caller);

    struct Waiter {
        JobKey job{};  // for a task that has not started, its array
        std::string id;
        Owner caller;
    };

    Daemon& daemon_;
    std::map<Ticket, Waiter> waiters_;
    std::unique_ptr<Server> server_;
};

}  // namespace jw
