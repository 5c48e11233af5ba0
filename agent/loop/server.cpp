#include "agent/loop/server.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "agent/os/socket.hpp"

namespace jw {
namespace {

constexpr int most_connections_a_user = 256;
constexpr std::size_t most_lines_a_user = 4;  // of the longest, in buffers at one time
constexpr Duration patience = 30s;            // for a client to send its line, or to take ours

}  // namespace

Server::Server(Loop& loop, std::string path, std::size_t longest_line, Handlers handlers)
    : loop_(loop), path_(std::move(path)), longest_line_(longest_line), handlers_(std::move(handlers)) {}

Result<std::unique_ptr<Server>> Server::create(Loop& loop, const std::string& path, std::size_t longest_line,
                                               Handlers handlers) {
    Fd listener = JW_TRY(listen_on(path));
    std::unique_ptr<Server> server(new Server(loop, path, longest_line, std::move(handlers)));
    server->listener_ = std::move(listener);
    server->listen();
    return server;
}

Server::~Server() {
    ::unlink(path_.c_str());
}

void Server::listen() {
    accepting_ = loop_.on_io(listener_.get(), EPOLLIN, [this] { accept(); }).value_or(nullptr);
    if (!accepting_) accepting_ = loop_.after(1s, [this] { listen(); });
}

std::pair<int, std::size_t> Server::share_of(Uid user) const {
    std::pair<int, std::size_t> share;
    for (const auto& [ticket, connection] : connections_) {
        if (connection.caller.uid != user) continue;
        ++share.first;
        share.second += connection.buffer.size();
    }
    return share;
}

void Server::accept() {
    Fd fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    // Out of descriptors, the listener stays readable and would spin the loop.
    if (!fd && (errno == EMFILE || errno == ENFILE)) accepting_ = loop_.after(200ms, [this] { listen(); });
    auto caller = peer_of(fd.get());
    if (!caller) return;
    if (share_of(caller->uid).first >= most_connections_a_user) {
        const std::string line =
            handlers_.refusal(fail("you have {} connections open already", most_connections_a_user)) + "\n";
        ::send(fd.get(), line.data(), line.size(), MSG_NOSIGNAL);
        return;
    }
    const Ticket ticket{++issued_};
    connections_.emplace(ticket, Connection{std::move(fd), *std::move(caller)}).first->second.deadline =
        loop_.after(patience, [this, ticket] { close(ticket); });
    await(ticket, EPOLLIN, &Server::receive);
}

void Server::await(Ticket ticket, std::uint32_t events, void (Server::*next)(Ticket)) {
    Connection& connection = connections_.at(ticket);
    connection.io.reset();
    connection.io = loop_.on_io(connection.fd.get(), events, [this, ticket, next] { (this->*next)(ticket); })
                        .value_or(nullptr);
    if (!connection.io) close(ticket);
}

void Server::receive(Ticket ticket) {
    Connection& connection = connections_.at(ticket);
    std::array<char, 65536> chunk;  // NOLINT(*-member-init): recv() fills it
    const ssize_t got = ::recv(connection.fd.get(), chunk.data(), chunk.size(), 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (got <= 0) {
        close(ticket);
        return;
    }
    const std::string_view part(chunk.data(), static_cast<std::size_t>(got));
    const auto end = part.find('\n');
    connection.buffer += part.substr(0, end);
    if (connection.buffer.size() > longest_line_ ||
        share_of(connection.caller.uid).second > most_lines_a_user * longest_line_) {
        reply(ticket, handlers_.refusal(fail("the request is larger than {}", format_size({longest_line_}))));
    } else if (end != std::string_view::npos) {
        const std::string line = std::exchange(connection.buffer, {});
        const Owner caller = connection.caller;
        connection.deadline.reset();  // the answer to `wait` may be days away
        await(ticket, 0, &Server::close);
        handlers_.on_line(ticket, caller, line);
    }
}

void Server::reply(Ticket ticket, std::string line) {
    const auto found = connections_.find(ticket);
    if (found == connections_.end()) return;
    found->second.buffer = std::move(line) + "\n";
    found->second.deadline = loop_.after(patience, [this, ticket] { close(ticket); });
    await(ticket, EPOLLOUT, &Server::send);
}

void Server::send(Ticket ticket) {
    Connection& connection = connections_.at(ticket);
    const std::string_view rest = std::string_view(connection.buffer).substr(connection.sent);
    const ssize_t put = ::send(connection.fd.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (put < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (put > 0) connection.sent += static_cast<std::size_t>(put);
    if (put <= 0 || connection.sent == connection.buffer.size()) close(ticket);
}

void Server::close(Ticket ticket) {
    connections_.erase(ticket);
    handlers_.on_close(ticket);
}

}  // namespace jw
