// One supervisor stands over each job, outside its cgroup and apart from the daemon. It is the subreaper of
// all the job's processes, so none can slip away, and it exits only when it has no child left.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "agent/base/text.hpp"
#include "agent/confine/enclosure.hpp"
#include "agent/helper/helper.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

constexpr Duration kill_again_after = 100ms;

Duration to_duration(const timeval& time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

class Supervisor {
public:
    Supervisor(Spool spool, Plan plan, Fd signals)
        : spool_(std::move(spool)), plan_(std::move(plan)), signals_(std::move(signals)) {}

    Result<> run() {
        while (!started_ && !kill_at_) wait_for_news();
        if (!started_) return {};
        while (reap()) {
            if (script_ended_ && !kill_at_) outcome_.exit.leftovers = terminate(plan_.grace);
            if (kill_at_ && now() >= *kill_at_) {
                enclosure().kill();
                kill_at_ = now() + kill_again_after;
            }
            wait_for_news();
        }
        return record();
    }

private:
    /// Opened only when needed, so that the job's first process inherits none of it.
    [[nodiscard]] Enclosure enclosure() const {
        return {Cgroup::open(plan_.cgroups), {read_stat(::getpid()).value_or(ProcessStat{}).id}};
    }

    void wait_for_news() {
        std::array sources{pollfd{STDIN_FILENO, POLLIN, 0}, pollfd{signals_.get(), POLLIN, 0}};
        const auto timeout = kill_at_ ? std::max<long>((*kill_at_ - now()) / 1ms + 1, 0) : -1;
        ::poll(sources.data(), sources.size(), static_cast<int>(timeout));

        // Commands are shorter than PIPE_BUF, so they arrive whole. Signals only wake us.
        std::array<char, 4096> buffer{};
        const ssize_t got = ::read(STDIN_FILENO, buffer.data(), buffer.size());
        for (const std::string_view line :
             split({buffer.data(), got > 0 ? static_cast<std::size_t>(got) : 0}, "\n"))
            obey(line);
        while (::read(signals_.get(), buffer.data(), buffer.size()) > 0) {
        }
    }

    void obey(std::string_view line) {
        if (line == command::start && !started_ && !kill_at_) start();
        if (line.starts_with(command::signal)) pass_on(split(line, " "));
        if (line.starts_with(command::stop) && !kill_at_) {
            // A script that has already ended by itself keeps its own ending.
            if (started_) reap();
            outcome_.exit.after_stop = !script_ended_;
            terminate(
                std::chrono::milliseconds(parse_number<int>(line.substr(command::stop.size())).value_or(0)));
        }
    }

    /// A step only starts its tasks and waits for them, so it is they who are signalled.
    void pass_on(const std::vector<std::string_view>& words) const {
        const auto to = words.size() == 3 ? from_name<Recipients>(words[2]) : std::nullopt;
        for (const ProcessStat& process : to ? enclosure().processes() : std::vector<ProcessStat>{}) {
            const bool is_task = read_stat(process.parent).value_or(ProcessStat{}).name == step_name;
            const bool wanted = to == Recipients::script
                                    ? process.id.pid == outcome_.exit.pid && !script_ended_
                                : to == Recipients::steps ? is_task
                                                          : process.name != step_name;
            if (wanted) send_signal(process.id, parse_number<int>(words[1]).value_or(0));
        }
    }

    void start() {
        started_ = true;
        auto failure = make_pipe(O_NONBLOCK);
        const Pid pid = failure ? ::fork() : -1;
        if (pid == 0) {
            const std::string why = become_job(plan_, spool_).message();
            best_effort(write_all(failure->write.get(), "", why));
            best_effort(write_all(STDERR_FILENO, "", "jobwarden: " + why + "\n"));
            ::_exit(127);
        }
        if (pid < 0) {
            outcome_.exit = {.code = 127, .failure = errno_error("start", "a process").message()};
            return;
        }
        outcome_.exit.pid = pid;
        failure_ = std::move(failure->read);
        plan_.environment = {};
    }

    int terminate(Duration grace) {
        kill_at_ = now() + grace;
        return enclosure().terminate();
    }

    /// Collects the children that have ended. False once there are none at all.
    bool reap() {
        // Bounded, since a fork bomb can hand us orphans as fast as we collect them.
        for (int reaped = 0; reaped < 1000; ++reaped) {
            siginfo_t child{};
            if (::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0) return false;
            if (child.si_pid == 0) break;
            if (child.si_pid == outcome_.exit.pid && !script_ended_) note_script_end(child);
            ::waitpid(child.si_pid, nullptr, 0);
            if (reaped == 999) static_cast<void>(::raise(SIGCHLD));  // come back for the rest
        }
        return true;
    }

    void note_script_end(const siginfo_t& child) {
        script_ended_ = true;
        outcome_.script_ended = now();
        (child.si_code == CLD_EXITED ? outcome_.exit.code : outcome_.exit.signal) = child.si_status;
        const auto zombie = read_stat(child.si_pid);
        outcome_.exit.had_children = !zombie || zombie->reaped_children;
        outcome_.exit.failure = read_all(failure_.get(), "").value_or("");
    }

    Result<> record() {
        rusage usage{};
        ::getrusage(RUSAGE_CHILDREN, &usage);
        outcome_.ended = now();
        outcome_.ended_wall = wall_now();
        remove_scratch(plan_.owner, plan_.scratch);
        outcome_.cpu_time = to_duration(usage.ru_utime) + to_duration(usage.ru_stime);
        outcome_.largest_process = kib(static_cast<std::uint64_t>(usage.ru_maxrss));
        outcome_.read = {static_cast<std::uint64_t>(usage.ru_inblock) * 512};
        outcome_.written = {static_cast<std::uint64_t>(usage.ru_oublock) * 512};
        // We hold the only copy of the exit status, so we wait for a full disk to have room again.
        for (;; std::this_thread::sleep_for(1s)) {
            auto written = spool_.set_outcome(outcome_);
            if (written || (written.error().code != ENOSPC && written.error().code != EDQUOT)) return written;
        }
    }

    Spool spool_;
    Plan plan_;
    Fd signals_;
    Fd failure_;
    Outcome outcome_;
    bool started_ = false;
    bool script_ended_ = false;
    std::optional<Instant> kill_at_;
};

}  // namespace

Result<> supervise(const std::string& spool_path) {
    // Only the FIFO ends a job. A TERM that was meant for the daemon, or for everything of its name, does
    // not.
    sigset_t all{};
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
    Fd signals(::signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!signals || ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || ::chdir("/") != 0)
        return errno_error("become", "a supervisor");
    Spool spool = JW_TRY(Spool::open(spool_path));
    Plan plan = JW_TRY(spool.plan());
    return Supervisor(std::move(spool), std::move(plan), std::move(signals)).run();
}

}  // namespace jw
