#include "agent/ctl/client.hpp"

#include <sys/socket.h>

#include <thread>

#include "agent/base/text.hpp"
#include "agent/ctl/voice.hpp"
#include "agent/os/files.hpp"
#include "agent/os/socket.hpp"
#include "agent/os/system.hpp"
#include "agent/wire/codec.hpp"

namespace jw {
namespace {

constexpr Duration restart_takes_at_most = 2min;
constexpr timeval answer_timeout{.tv_sec = 60, .tv_usec = 0};

Result<Fd> connect_to_any(const std::vector<std::string>& sockets) {
    for (const std::string& path : sockets) {
        auto connection = connect_to(path);
        if (connection || (connection.error().code != ENOENT && connection.error().code != ECONNREFUSED))
            return connection;
    }
    return fail("no daemon answers at {}", printable(join(sockets, " or "), 1024))
        .with_hint("start one with `jobwarden`, or name its socket with --socket or JOBWARDEN_SOCKET");
}

/// The reply's text, or nothing if the daemon went away first.
Result<std::optional<std::string>> exchange(const Fd& connection, const Call& call) {
    if (call.op != Op::wait)
        ::setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &answer_timeout, sizeof answer_timeout);
    // A daemon that turns us away says why and closes, so a failed write is not the end.
    best_effort(write_all(connection.get(), "", encode(call) + "\n"));
    std::string line;
    std::array<char, 65536> chunk{};
    while (!line.ends_with('\n')) {
        const ssize_t got = ::recv(connection.get(), chunk.data(), chunk.size(), 0);
        if (got < 0 && errno == EINTR) continue;
        if (got < 0 && errno == EAGAIN)
            return fail("the daemon has not answered in {} seconds", answer_timeout.tv_sec);
        if (got <= 0) return {};
        line.append(chunk.data(), static_cast<std::size_t>(got));
    }
    return std::optional(std::move(line));
}

Result<Reply> read_reply(const std::string& line) {
    Reply reply = JW_TRY(decode<Reply>(line));
    if (reply.error) return *reply.error;
    for (const std::string& warning : reply.warnings) warn(warning);
    return reply;
}

}  // namespace

Client::Client(const std::string& socket) {
    const std::string named = socket.empty() ? environment_variable("JOBWARDEN_SOCKET").value_or("") : socket;
    if (named.empty() && ::geteuid() != 0) sockets_.push_back(default_socket(::geteuid()));
    sockets_.push_back(named.empty() ? default_socket(0) : named);
}

Result<Reply> Client::call(const Call& call) const {
    const Fd connection = JW_TRY(connect_to_any(sockets_));
    const auto line = JW_TRY(exchange(connection, call));
    if (line) return read_reply(*line);
    return fail("the daemon closed the connection without an answer")
        .with_hint(call.op == Op::submit ? "see `agentctl jobs --all` before you submit again" : "");
}

Result<NodeStatus> status_of(const Client& client) {
    return expect(JW_TRY(client.call({.op = Op::status})).status);
}

Result<std::vector<JobSummary>> list_jobs(const Client& client, Call call) {
    std::vector<JobSummary> all;
    do {
        Reply page = JW_TRY(client.call(call));
        std::ranges::move(page.jobs, std::back_inserter(all));
        call.after = page.more_after;
    } while (call.after != JobKey::none);
    return all;
}

Result<std::vector<JobSummary>> order_each(const Client& client, Call call,
                                           const std::vector<std::string>& ids) {
    std::vector<JobSummary> done;
    std::optional<Error> failure;
    for (const std::string& id : ids) {
        call.id = id;
        const auto reply = client.call(call);
        if (reply) done.insert(done.end(), reply->jobs.begin(), reply->jobs.end());
        if (!reply && failure) complain(*failure);
        if (!reply) failure = reply.error();
    }
    return failure ? Result<std::vector<JobSummary>>(*failure) : done;
}

Result<Reply> Client::call_patiently(const Call& call, bool has_answered) const {
    Instant give_up = now() + (has_answered ? restart_takes_at_most : 0s);
    for (;; std::this_thread::sleep_for(100ms)) {
        const auto connection = connect_to_any(sockets_);
        if (!connection && now() >= give_up) return connection.error();
        if (!connection) continue;
        const auto line = JW_TRY(exchange(*connection, call));
        if (line) return read_reply(*line);
        give_up = now() + restart_takes_at_most;
    }
}

}  // namespace jw
