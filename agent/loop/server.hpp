#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/loop/loop.hpp"
#include "agent/model/job.hpp"
#include "agent/os/fd.hpp"

namespace jw {

/// Serves a Unix socket: one line in and one line out for each connection. No client can block it, and each
/// user has a share of its connections and memory that others cannot use up.
class Server {
public:
    enum class Ticket : std::uint64_t {};
    struct Handlers {
        std::function<void(Ticket, const Owner& caller, std::string_view line)> on_line;
        std::function<void(Ticket)> on_close;
        std::function<std::string(const Error&)> refusal;  // the line for a client that is turned away
    };

    static Result<std::unique_ptr<Server>> create(Loop& loop, const std::string& path,
                                                  std::size_t longest_line, Handlers handlers);
    ~Server();
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;

    [[nodiscard]] bool is_open(Ticket ticket) const { return connections_.contains(ticket); }

    /// At once or later. Nothing happens if the client has gone.
    void reply(Ticket ticket, std::string line);

private:
    struct Connection {
        Fd fd;
        Owner caller;
        std::string buffer{};
        std::size_t sent = 0;
        Loop::Subscription io{};
        Loop::Subscription deadline{};
    };

    Server(Loop& loop, std::string path, std::size_t longest_line, Handlers handlers);
    void listen();
    void accept();
    void receive(Ticket ticket);
    void send(Ticket ticket);
    void await(Ticket ticket, std::uint32_t events, void (Server::*next)(Ticket));
    void close(Ticket ticket);
    [[nodiscard]] std::pair<int, std::size_t> share_of(Uid user) const;

    Loop& loop_;
    std::string path_;
    std::size_t longest_line_;
    Handlers handlers_;
    Fd listener_;
    Loop::Subscription accepting_;
    std::map<Ticket, Connection> connections_;
    std::uint64_t issued_ = 0;
};

}  // namespace jw
