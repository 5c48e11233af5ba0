#include "agent/launch/remote.hpp"

#include <sys/socket.h>

#include <csignal>

#include <sys/file.h>
#include "agent/launch/fields.hpp"
#include "agent/os/socket.hpp"
#include "agent/os/spawn.hpp"
#include "agent/proc/process.hpp"

namespace jw {
namespace {

constexpr timeval patience{.tv_sec = 10, .tv_usec = 0};

Result<Fields> ask(const std::string& socket, const Fields& question) {
    const auto connection = connect_to(socket);
    if (!connection)
        return Error{connection.error().what, ECONNREFUSED, "run `systemctl start jobwarden-jobs`"};
    ::setsockopt(connection->get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    JW_TRY(write_all(connection->get(), socket, question.bytes()));
    ::shutdown(connection->get(), SHUT_WR);
    Fields answer(JW_TRY(read_all(connection->get(), socket)));
    if (answer.text("cgroups").empty())
        return fail("the launcher failed: {}", printable(answer.text("error")));
    return answer;
}

}  // namespace

Result<> start_supervisor(const std::string& helper, const Spool& spool) {
    const Fd commands = JW_TRY(spool.listen());
    // The supervisor inherits the lock, so an order that the launcher hears late starts no second one.
    if (::flock(commands.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return {};
    const Pid pid =
        JW_TRY(spawn({.arguments = {helper, "supervise", spool.path()}, .descriptors = {commands.get()}}));
    // It is our child and not yet reaped, so the pid is still its own.
    const auto supervisor = read_stat(pid);
    Result<> noted = supervisor ? spool.set_root(supervisor->id) : fail("cannot read /proc/{}/stat", pid);
    if (!noted) ::kill(pid, SIGKILL);
    return noted;
}

Result<> start_supervisor_through(const std::string& socket, const Spool& spool) {
    JW_TRY(ask(socket, Fields().add("spool", spool.path())));
    return {};
}

Result<std::string> delegated_cgroups(const std::string& socket) {
    return JW_TRY(ask(socket, {})).text("cgroups");
}

}  // namespace jw
