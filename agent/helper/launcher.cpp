// jobwarden-launcher: the main process of jobwarden-jobs.service. Jobs descend from it and not from the
// daemon, so they inherit none of the daemon's sandbox, and systemd can restart the daemon while they run.

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

#include <csignal>
#include <thread>

#include "agent/cgroup/mounts.hpp"
#include "agent/launch/fields.hpp"
#include "agent/launch/remote.hpp"
#include "agent/os/socket.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/terminal.hpp"

namespace jw {
namespace {

/// On v2, a cgroup hands controllers down only while it has no process of its own.
Result<> leave_room() {
    for (const Hierarchy& hierarchy : JW_TRY(find_hierarchies())) {
        if (!hierarchy.is_v2()) continue;
        JW_TRY(make_directories(hierarchy.own + "/supervisors", 0755));
        const Directory leaf = JW_TRY(Directory::open(hierarchy.own + "/supervisors"));
        JW_TRY(leaf.write("cgroup.procs", "0"));
    }
    return {};
}

Result<> obey(int connection, const std::string& helper) {
    if (JW_TRY(peer_of(connection)).uid != ::geteuid()) return fail("it takes orders only from the daemon");
    const Fields order(JW_TRY(read_all(connection, "the daemon's order")));
    if (order.text("spool").empty()) return {};
    const Spool spool = JW_TRY(Spool::open(order.text("spool")));
    return start_supervisor(helper, spool);
}

[[noreturn]] void serve(const Fd& listener, const std::string& helper, const std::string& cgroups) {
    const Fd signals = signal_descriptor({SIGCHLD, SIGPIPE});
    for (;;) {
        std::array sources{pollfd{listener.get(), POLLIN, 0}, pollfd{signals.get(), POLLIN, 0}};
        ::poll(sources.data(), sources.size(), -1);
        while (take_signal(signals) != 0) continue;
        while (::waitpid(-1, nullptr, WNOHANG) > 0) continue;
        const Fd connection(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!connection) continue;
        const Result<> done = obey(connection.get(), helper);
        const Fields answer =
            done ? Fields().add("cgroups", cgroups) : Fields().add("error", done.error().message());
        best_effort(write_all(connection.get(), "", answer.bytes()));
    }
}

/// systemd cannot restart this unit while jobs run in it, so a parent that does nothing else does that.
Result<> keep_serving(const std::string& path) {
    const std::string helper = JW_TRY(sibling_program("jobwarden-helper"));
    const std::string cgroups = JW_TRY(read_file("/proc/self/cgroup"));
    JW_TRY(leave_room());
    const Fd listener = JW_TRY(listen_on(path));
    sd_notify(0, "READY=1");
    for (;; std::this_thread::sleep_for(1s)) {
        const Pid server = ::fork();
        if (server == 0) serve(listener, helper, cgroups);
        if (server > 0) ::waitpid(server, nullptr, 0);
    }
}

}  // namespace
}  // namespace jw

int main(int argc, char** argv) {
    const jw::Error error =
        argc == 2 && argv[1][0] == '/'
            ? jw::keep_serving(argv[1]).error()
            : jw::fail("jobwarden-launcher is started by jobwarden-jobs.service, not by hand");
    jw::best_effort(jw::write_all(STDERR_FILENO, "", error.message() + "\n"));
    return 1;
}
