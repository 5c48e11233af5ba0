// jobwarden-helper: what the daemon must not do in its own process, because it has to outlive the daemon, or
// needs a user's identity, or can hang. It has no privileges but those of its caller.

#include <csignal>

#include "agent/confine/enclosure.hpp"
#include "agent/helper/helper.hpp"
#include "agent/launch/fields.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/system.hpp"
#include "agent/os/users.hpp"
#include "agent/shelf/shelf.hpp"

namespace jw {
namespace {

Result<> become_owner(const Fields& order) {
    const Owner owner = JW_TRY(order.owner());
    return become(owner);
}

/// Adds text to a job's error output, as its owner.
Result<> append(const Fields& order) {
    JW_TRY(become_owner(order));
    const std::string directory = order.text("directory");
    if (::chdir(directory.c_str()) != 0) return errno_error("enter", directory);
    const Fd file = JW_TRY(open_file(order.text("path"), O_WRONLY | O_APPEND | O_NONBLOCK));
    return write_all(file.get(), order.text("path"), order.text("text"));
}

/// Runs a program as a user, with the text as its input.
Result<> run_as(const Fields& order) {
    JW_TRY(become_owner(order));
    const std::vector<std::string> arguments = order.all("argument");
    const Fd input = JW_TRY(memory_file(order.text("text")));
    if (arguments.empty() || ::dup2(input.get(), STDIN_FILENO) < 0 || ::chdir("/") != 0)
        return fail("nothing to run");
    ::execve(arguments.front().c_str(), exec_array(arguments).data(),
             exec_array(order.all("variable")).data());
    return errno_error("run", arguments.front());
}

/// Writes a verdict to the shared directory as the job's owner, whom root squash leaves alone.
Result<> publish(const Fields& order) {
    JW_TRY(become_owner(order));
    const VerdictShelf shelf(order.text("directory"), ::geteuid());
    JW_TRY(shelf.put(order.text("id"), order.text("node"), order.text("text")));
    shelf.prune(wall_now() - Duration(order.number("keep").value_or(0)));
    return {};
}

/// Waits on descriptor 3, which only the daemon holds open, and undoes a throttle if the daemon dies.
Result<> lift(const Fields& order) {
    sigset_t all{};
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
    const std::string farewell = JW_TRY(read_all(3, "the daemon's pipe"));
    if (!farewell.empty()) return {};  // it lifted the throttle itself
    Enclosure enclosure(Cgroup::open(order.all("cgroup")), order.processes("root"));
    enclosure.keep(order.processes("orphan"));
    return enclosure.undo(order.restraint());
}

/// For a job whose supervisor was lost.
Result<> scrub(const Fields& order) {
    remove_scratch(JW_TRY(order.owner()), order.text("scratch"));
    return {};
}

using Task = std::pair<std::string_view, Result<> (*)(const Fields&)>;

Result<> run(const std::vector<std::string>& arguments) {
    if (arguments.size() == 2 && arguments[0] == "supervise") return supervise(arguments[1]);
    for (const auto& [name, task] : {Task{"append", append}, Task{"run-as", run_as}, Task{"lift", lift},
                                     Task{"publish", publish}, Task{"scrub", scrub}}) {
        if (arguments.size() != 1 || arguments[0] != name) continue;
        std::string order = JW_TRY(read_all(STDIN_FILENO, "standard input"));
        return task(Fields(std::move(order)));
    }
    return fail("jobwarden-helper is started by jobwarden, not by hand");
}

}  // namespace
}  // namespace jw

int main(int argc, char** argv) {
    const auto outcome = jw::run({argv + 1, argv + argc});
    if (outcome) return 0;
    jw::best_effort(jw::write_all(STDERR_FILENO, "", outcome.error().message() + "\n"));
    return 1;
}
