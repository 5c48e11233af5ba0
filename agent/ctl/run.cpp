// An interactive job is a batch job whose script is `agentctl attach`. That calls back the `agentctl run`
// that submitted it, is handed its terminal or its three streams, and starts the command on them. The daemon
// carries none of this, so a restart of it disturbs no session.

#include <poll.h>
#include <pty.h>
#include <sys/socket.h>

#include <csignal>
#include <filesystem>

#include "agent/base/text.hpp"
#include "agent/ctl/step.hpp"
#include "agent/ctl/submission.hpp"
#include "agent/os/files.hpp"
#include "agent/os/socket.hpp"
#include "agent/os/system.hpp"
#include "agent/os/terminal.hpp"
#include "agent/script/submission.hpp"

namespace jw {
namespace {

constexpr int look_again_ms = 250;

/// Of all the options, those that the step acts on.
constexpr std::array step_options{
    "ntasks",   "ntasks-per-node",  "tasks-per-node", "cpus-per-task", "nodes",     "distribution",
    "cpu-bind", "cpu_bind",         "output",         "error",         "open-mode", "chdir",
    "label",    "kill-on-bad-exit", "overlap",        "exact",         "exclusive", "pty",
    "mpi",      "unbuffered",       "preserve-env",   "quiet",         "job-name",  "socket",
    "export"};

Result<std::span<const Word>> read_step_options(std::span<const Word> words, Wishes& wishes) {
    return read_options(words, Front::step, wishes);
}

/// The job's own error file, where the daemon's warnings arrive. They are passed on to the user.
class Notices {
public:
    Notices()
        : path_(std::filesystem::temp_directory_path(failure_) / "agentctl-run-XXXXXX"),
          file_(::mkostemp(path_.data(), O_CLOEXEC)) {}
    ~Notices() {
        show();
        ::unlink(path_.c_str());
    }
    Notices(const Notices&) = delete;
    Notices& operator=(const Notices&) = delete;

    [[nodiscard]] Result<std::string> path() const {
        return file_ ? Result(path_) : errno_error("create", path_);
    }

    void show(bool raw = false) const {
        const std::string text = read_all(file_.get(), path_).value_or("");
        best_effort(write_all(STDERR_FILENO, "", raw ? replace_all(text, "\n", "\r\n") : text));
    }

private:
    std::error_code failure_;
    std::string path_;
    Fd file_;
};

Error give_up(const Client& client, const std::string& job, const Error& why) {
    best_effort(client.call({.op = Op::cancel, .id = job}));
    best_effort(client.call({.op = Op::wait, .id = job}));
    return why;
}

Result<Fd> await_call(const Fd& listener, const Fd& signals, const Client& client, const std::string& job,
                      const Wishes& wishes) {
    const Instant deadline = wishes.immediate ? now() + *wishes.immediate : Instant::max();
    for (bool told = wishes.quiet;;) {
        std::array sources{pollfd{listener.get(), POLLIN, 0}, pollfd{signals.get(), POLLIN, 0}};
        ::poll(sources.data(), sources.size(), look_again_ms);
        Fd caller(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (const auto peer = peer_of(caller.get()); peer && peer->uid == ::geteuid()) return caller;
        if (const int signal = take_signal(signals); signal != 0 && signal != SIGWINCH)
            return give_up(client, job, fail("job {} was cancelled before it started", job));

        const auto reply = client.call({.op = Op::jobs, .id = job});
        if (reply && reply->jobs.empty())
            return fail("job {0} ended before it could start its command; see agentctl why-killed {0}", job);
        if (!reply || reply->jobs.front().state != JobState::pending) continue;
        if (now() >= deadline)
            return give_up(client, job, fail("job {} could not start at once, and was cancelled", job));
        if (!std::exchange(told, true))
            inform(fmt::format("job {0} is waiting; see agentctl why-pending {0}", job));
    }
}

/// False at the end of `from`.
bool copy_some(int from, int to) {
    std::array<char, 16384> buffer{};
    const ssize_t got = ::read(from, buffer.data(), buffer.size());
    return got > 0 && write_all(to, "", {buffer.data(), static_cast<std::size_t>(got)});
}

void copy_window_size(int to) {
    if (const auto size = window_size(STDIN_FILENO)) ::ioctl(to, TIOCSWINSZ, &*size);
}

/// Until the job's end of the connection closes. `terminal` is not open for a job that has our own streams.
void relay(const Fd& job, const Fd& signals, const Fd& terminal, const Notices& notices) {
    const RawMode raw(terminal ? STDIN_FILENO : -1);
    std::array sources{pollfd{job.get(), POLLIN, 0}, pollfd{signals.get(), POLLIN, 0},
                       pollfd{terminal.get(), POLLIN, 0}, pollfd{terminal ? STDIN_FILENO : -1, POLLIN, 0}};
    // Keys wait here until the terminal takes them. Blocking on it could stop us from reading what it waits
    // to write.
    for (std::string typed; sources[0].revents == 0; notices.show(static_cast<bool>(terminal))) {
        sources[2].events = static_cast<short>(typed.empty() ? POLLIN : POLLIN | POLLOUT);
        sources[3].events = static_cast<short>(typed.empty() ? POLLIN : 0);
        ::poll(sources.data(), sources.size(), look_again_ms);
        if ((sources[2].revents & ~POLLOUT) != 0 && !copy_some(terminal.get(), STDOUT_FILENO))
            sources[2].fd = -1;
        if (sources[3].revents != 0 && typed.empty()) {
            typed.resize(4096);
            typed.resize(static_cast<std::size_t>(
                std::max<ssize_t>(::read(STDIN_FILENO, typed.data(), typed.size()), 0)));
            if (typed.empty()) sources[3].fd = -1;
            if (typed.empty()) typed = "\x04";
        }
        if (!typed.empty())
            typed.erase(0, static_cast<std::size_t>(
                               std::max<ssize_t>(::write(terminal.get(), typed.data(), typed.size()), 0)));
        const int signal = take_signal(signals);
        if (signal == SIGWINCH && terminal) copy_window_size(terminal.get());
        if (signal != 0 && signal != SIGWINCH)
            best_effort(write_all(job.get(), "", std::string(1, static_cast<char>(signal))));
    }
    while (terminal && copy_some(terminal.get(), STDOUT_FILENO)) continue;
}

Result<Fd> hand_over(const Fd& job, bool with_terminal) {
    if (!with_terminal) {
        JW_TRY(send_descriptors(job, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}));
        return Fd();
    }
    termios mode{};
    int ours = -1;
    int theirs = -1;
    if (::openpty(&ours, &theirs, nullptr, ::tcgetattr(STDIN_FILENO, &mode) == 0 ? &mode : nullptr,
                  nullptr) != 0)
        return errno_error("open", "a terminal");
    Fd terminal(ours);
    const Fd other_end(theirs);
    ::fcntl(ours, F_SETFL, O_NONBLOCK);
    copy_window_size(ours);
    JW_TRY(send_descriptors(job, {theirs, theirs, theirs}));
    return terminal;
}

std::vector<std::string> words_for_step(const Wishes& wishes) {
    constexpr std::array bindings{"quiet", "none", "threads", "cores", "sockets"};
    std::vector<std::string> words{
        fmt::format("--cpu-bind={}", bindings.at(static_cast<std::size_t>(wishes.binding)))};
    for (const auto& [wanted, word] : {std::pair{wishes.pty, "--pty"},
                                       {wishes.label, "--label"},
                                       {wishes.kill_on_bad_exit, "-K"},
                                       {wishes.append, "--open-mode=append"}}) {
        if (wanted) words.emplace_back(word);
    }
    if (wishes.output) words.push_back("--output=" + *wishes.output);
    if (wishes.error) words.push_back("--error=" + *wishes.error);
    words.emplace_back("--");
    return words;
}

Result<Output> run_nested(Draft draft) {
    Wishes& wishes = draft.wishes;
    JW_TRY(request_of(wishes));
    std::vector<std::string> idle;
    for (const std::string& name : wishes.given) {
        if (!contains(step_options, name) && !contains(wishes.ignored, "--" + name))
            idle.push_back("--" + name);
    }
    if (!idle.empty())
        wishes.warnings.push_back(
            fmt::format("no effect on a step, which shares all else with its job: {}", join(idle, ", ")));
    for (const std::string& warning : warnings_of(wishes)) warn(warning);
    return Output{"", JW_TRY(run_step(wishes, draft.operands, StepKind::nested))};
}

}  // namespace

Result<Output> run_interactively(Draft draft, bool as_shell) {
    Wishes& wishes = draft.wishes;
    const Client client(wishes.socket.value_or(""));
    const std::string address = "@jobwarden-run-" + random_word();
    const Fd listener = JW_TRY(listen_on(address));
    const Fd signals = signal_descriptor({SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH});
    const Notices notices;

    std::error_code ignored;
    std::vector<std::string> words = words_for_step(wishes);
    words.insert(words.begin(), {std::filesystem::read_symlink("/proc/self/exe", ignored), "attach", address,
                                 as_shell || wishes.pty ? "shell" : "step"});
    if (!wishes.name) wishes.name = std::filesystem::path(draft.operands.front()).filename();
    draft.operands.insert(draft.operands.begin(), words.begin(), words.end());
    draft.script = "#!/bin/sh\nexec \"$@\"\n";
    wishes.interactive = wishes.append = true;
    wishes.output = replace_all(JW_TRY(notices.path()), "%", "%%");
    wishes.error.reset();
    const std::string job = JW_TRY(send_to_daemon(draft)).id;

    const Fd connection = JW_TRY(await_call(listener, signals, client, job, wishes));
    const Fd terminal = JW_TRY(hand_over(connection, wishes.pty));
    relay(connection, signals, terminal, notices);
    unblock_signals();  // should the daemon be away, Ctrl-C ends the wait for it
    return Output{"", JW_TRY(exit_status_of(client, job))};
}

Result<Output> run(const std::vector<std::string>& arguments) {
    Draft draft = JW_TRY(read_command_line(arguments, read_step_options));
    if (draft.wishes.help)
        return Output{fmt::format("Usage: {} [options] COMMAND [ARGUMENT...]\n\n{}",
                                  program_name() == "srun" ? "srun" : "agentctl run",
                                  describe_options(Front::step))};
    if (draft.operands.empty())
        return usage_error(fail("it needs a command").with_hint("for a shell, add: --pty bash"));
    if (draft.wishes.json) return usage_error(fail("run prints what its command prints, and no JSON"));
    return inside_a_job() ? run_nested(std::move(draft)) : run_interactively(std::move(draft), false);
}

Result<Output> attach(const std::vector<std::string>& arguments) {
    if (arguments.size() < 4 || !inside_a_job())
        return fail("attach is started by agentctl run, not by hand");
    const auto user = connect_to(arguments[0]);
    const auto peer = user ? peer_of(user->get()) : user.error();
    if (!peer || peer->uid != ::geteuid()) {
        // Nobody will read the job's notices, or remove their file.
        std::error_code ignored;
        const auto notices = std::filesystem::read_symlink("/proc/self/fd/2", ignored);
        if (notices.filename().string().starts_with("agentctl-run-"))
            std::filesystem::remove(notices, ignored);
        return fail("the command that asked for this job has gone");
    }
    int stream = 0;
    for (const Fd& given : JW_TRY(receive_descriptors(*user))) ::dup2(given.get(), stream++);
    const Draft draft =
        JW_TRY(read_command_line({arguments.begin() + 2, arguments.end()}, read_step_options));
    return Output{
        "", JW_TRY(run_step(draft.wishes, draft.operands,
                            arguments[1] == "shell" ? StepKind::shell : StepKind::outermost, user->get()))};
}

}  // namespace jw
