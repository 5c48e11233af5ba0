#include "agent/loop/children.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"

namespace jw {
namespace {

constexpr long most_of_a_kind = 64;

std::string read_back(const Fd& file) {
    ::lseek(file.get(), 0, SEEK_SET);
    return read_all(file.get(), "").value_or("");
}

Result<std::string> outcome_of(int status, const Fd& output) {
    if (status == 0) return read_back(output);
    const std::string said = printable(trim(read_back(output)));
    if (WIFSIGNALED(status)) return fail("it was ended by signal {}", WTERMSIG(status));
    return said.empty() ? fail("it exited with status {}", WEXITSTATUS(status)) : fail("{}", said);
}

}  // namespace

Result<std::unique_ptr<Children>> Children::create(Loop& loop) {
    std::unique_ptr<Children> children(new Children(loop));
    children->signal_ = JW_TRY(loop.on_signal(SIGCHLD, [self = children.get()] { self->reap(); }));
    return children;
}

void Children::run(const std::string& kind, Command command, std::string_view input, Duration deadline,
                   const Done& done) {
    if (const auto started = start(kind, std::move(command), input, deadline, done); !started)
        done(started.error());
}

Result<> Children::start(const std::string& kind, Command command, std::string_view input, Duration deadline,
                         const Done& done) {
    if (std::ranges::count_if(running_, [&](const auto& entry) { return entry.second.kind == kind; }) >=
        most_of_a_kind) {
        return fail("{} earlier ones have not finished", most_of_a_kind);
    }
    const Fd source = JW_TRY(memory_file(input));
    Fd output = JW_TRY(memory_file(""));
    command.descriptors = {source.get(), output.get(), output.get()};
    const Pid pid = JW_TRY(spawn(command));
    // Until we reap it, its pid is its own, and so is its group's.
    const auto on_deadline = [this, pid, deadline] {
        ::kill(-pid, SIGKILL);
        std::exchange(running_.at(pid).done, {})(fail("it did not finish in {}", format_duration(deadline)));
    };
    running_[pid] = {kind, std::move(output), done, loop_.after(deadline, on_deadline)};
    return {};
}

void Children::reap() {
    int status = 0;
    for (Pid pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
        const auto child = running_.extract(pid);
        if (child && child.mapped().done) child.mapped().done(outcome_of(status, child.mapped().output));
    }
}

}  // namespace jw
