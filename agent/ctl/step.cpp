#include "agent/ctl/step.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/ctl/step_cpus.hpp"
#include "agent/launch/spool.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/system.hpp"
#include "agent/os/terminal.hpp"
#include "agent/proc/process.hpp"
#include "agent/script/environment.hpp"
#include "agent/script/file_names.hpp"
#include "agent/script/submission.hpp"

namespace jw {
namespace {

/// As much of the job as file name patterns need.
Job job_from_variables() {
    const auto variable = [](const char* name) { return environment_variable(name).value_or(""); };
    const auto ref = JobRef::parse(variable("JOBWARDEN_JOB_ID"));
    return {.id = variable("JOBWARDEN_JOB_ID"),
            .alias = variable("SLURM_JOB_ID"),
            .node = variable("SLURMD_NODENAME"),
            .owner = {.name = variable("SLURM_JOB_USER")},
            .request = {.name = variable("SLURM_JOB_NAME")},
            .task = ref && ref->task >= 0 ? ref : std::nullopt};
}

/// Steps are numbered by the bytes of a file that each appends to.
long next_step_number() {
    const auto file = open_file(environment_variable("SLURM_TMPDIR").value_or("") + "/.steps",
                                O_WRONLY | O_CREAT | O_APPEND);
    return file && ::write(file->get(), ".", 1) == 1 ? ::lseek(file->get(), 0, SEEK_CUR) - 1 : 0;
}

std::vector<std::string> environment_of_task(const Wishes& wishes, const StepCpus& step, long number,
                                             int task) {
    // Whatever --export says, a task is told of its job.
    std::vector<std::string> of_the_job = current_environment();
    std::erase_if(of_the_job, [](const std::string& entry) {
        return !entry.starts_with("SLURM") && !entry.starts_with("JOBWARDEN_") &&
               !entry.starts_with("TMPDIR=") && entry.find("_VISIBLE_DEVICES=") == std::string::npos;
    });
    Environment to(exported(wishes, current_environment(), of_the_job));
    to.resize_presets(step.cpus_each);
    for (const char* name : {"SLURM_PROCID", "SLURM_LOCALID"}) to.set(name, task);
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"})
        to.set(name, step.tasks);
    for (const char* name : {"SLURM_STEP_ID", "SLURM_STEPID"}) to.set(name, number);
    to.set("SLURM_CPUS_PER_TASK", step.cpus_each);
    return to.entries();
}

class Tasks {
public:
    Tasks(const Wishes& wishes, StepKind kind, int user) : wishes_(wishes), kind_(kind), user_(user) {}

    Result<int> run(const std::vector<std::string>& command) {
        const bool overlap =
            wishes_.overlap || kind_ != StepKind::nested || environment_variable("SLURM_STEP_ID");
        const StepCpus cpus =
            kind_ == StepKind::shell ? StepCpus{.of_task = {{}}} : JW_TRY(claim_cpus(wishes_, overlap));
        number_ = kind_ == StepKind::shell ? 0 : next_step_number();
        signals_ = signal_descriptor(
            {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGCONT, SIGXCPU});
        for (int task = 0; task < cpus.tasks; ++task) {
            const auto started =
                start(command, task, cpus.of_task.at(static_cast<std::size_t>(task)),
                      kind_ == StepKind::shell ? current_environment()
                                               : environment_of_task(wishes_, cpus, number_, task));
            if (started) continue;
            signal_tasks(SIGKILL);
            return started.error();
        }
        ::prctl(PR_SET_NAME, step_name);
        while (!tasks_.empty() && attend(-1)) continue;
        while (tasks_.empty() && attend(0)) continue;  // what they wrote last
        return status_;
    }

private:
    /// One of a task's streams, on its way to being labelled.
    struct Stream {
        Fd from;
        Fd to;
        int task;
        std::string partial{};
    };

    Result<Fd> destination(int stream, int task) {
        const auto& pattern = stream == STDERR_FILENO && wishes_.error ? wishes_.error : wishes_.output;
        if (!pattern) return Fd(::fcntl(stream, F_DUPFD_CLOEXEC, 3));
        const std::string path = JW_TRY(expand_file_pattern(*pattern, job_from_variables(), number_, task));
        const bool first = opened_.insert(path).second && !wishes_.append;
        return open_file(path, O_WRONLY | O_CREAT | O_APPEND | (first ? O_TRUNC : 0), 0666);
    }

    Result<Fd> output_of(int stream, int task) {
        Fd to = JW_TRY(destination(stream, task));
        if (!wishes_.label) return to;
        Pipe pipe = JW_TRY(make_pipe());
        streams_.push_back({std::move(pipe.read), std::move(to), task});
        return std::move(pipe.write);
    }

    Result<> start(const std::vector<std::string>& command, int task, const CpuSet& cpus,
                   const std::vector<std::string>& environment) {
        const Fd out = JW_TRY(output_of(STDOUT_FILENO, task));
        const Fd err = JW_TRY(output_of(STDERR_FILENO, task));
        const Pid pid = ::fork();
        if (pid < 0) return errno_error("start", "a task");
        if (pid > 0) {
            tasks_.insert(pid);
            return {};
        }
        // With no terminal of the user's around them, tasks are signalled as groups, as a terminal would do
        // it.
        if (kind_ != StepKind::nested) ::setsid();
        if (kind_ != StepKind::nested && wishes_.pty) ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
        if (task > 0) ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        ::dup2(out.get(), STDOUT_FILENO);
        ::dup2(err.get(), STDERR_FILENO);
        unblock_signals();
        static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
        const Result<> bound = cpus.empty() ? Result<>{} : set_affinity(0, cpus);
        if (!bound) warn(bound.error().message());
        if (!wishes_.directory || ::chdir(wishes_.directory->c_str()) == 0)
            ::execvpe(command.front().c_str(), exec_array(command).data(), exec_array(environment).data());
        complain(errno_error(
            "run", quote(command.front()) + (wishes_.directory ? " in " + quote(*wishes_.directory) : "")));
        ::_exit(127);
    }

    void signal_tasks(int signal) const {
        for (const Pid pid : tasks_) {
            if (kind_ == StepKind::nested || ::kill(-pid, signal) != 0) ::kill(pid, signal);
        }
    }

    /// False if nothing happened in `timeout_ms`, or the user has gone.
    bool attend(int timeout_ms) {
        std::vector<pollfd> sources{{signals_.get(), POLLIN, 0}, {user_, POLLIN, 0}};
        for (const Stream& stream : streams_) sources.push_back({stream.from.get(), POLLIN, 0});
        if (::poll(sources.data(), sources.size(), timeout_ms) == 0) return false;
        for (std::size_t i = 0; i < streams_.size(); ++i) {
            if (sources[i + 2].revents != 0) relay(streams_[i]);
        }
        for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) hear(signal);
        if (sources[1].revents == 0) return true;
        char signal = 0;
        const bool present = ::read(user_, &signal, 1) == 1;
        signal_tasks(present ? signal : SIGHUP);
        if (!present) status_ = std::max(status_, tasks_.empty() ? 0 : 128 + SIGHUP);
        return present;
    }

    void hear(const signalfd_siginfo& signal) {
        const auto number = static_cast<int>(signal.ssi_signo);
        // A terminal signals the tasks itself, and so does the supervisor when it ends the job.
        const bool ending =
            (number == SIGTERM || number == SIGCONT) && read_stat(static_cast<Pid>(signal.ssi_pid))
                                                            .value_or(ProcessStat{})
                                                            .name.starts_with("jobwarden-help");
        if (number != SIGCHLD && signal.ssi_code != SI_KERNEL && !ending) signal_tasks(number);
        for (int status = 0; const Pid pid = std::max(::waitpid(-1, &status, WNOHANG), 0);) {
            if (tasks_.erase(pid) == 0) continue;
            status_ = std::max(status_, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
            if (status != 0 && wishes_.kill_on_bad_exit) signal_tasks(SIGTERM);
        }
    }

    static void relay(Stream& stream) {
        std::array<char, 65536> buffer{};
        const ssize_t got = ::read(stream.from.get(), buffer.data(), buffer.size());
        if (got <= 0) stream.from = {};
        stream.partial.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
        if (!stream.partial.empty() && (got <= 0 || stream.partial.size() > 16 * buffer.size()))
            stream.partial += '\n';
        std::string labelled;
        std::size_t start = 0;
        for (std::size_t end = 0; (end = stream.partial.find('\n', start)) != std::string::npos;
             start = end + 1)
            labelled += fmt::format("{}: {}\n", stream.task,
                                    std::string_view(stream.partial).substr(start, end - start));
        stream.partial.erase(0, start);
        best_effort(write_all(stream.to.get(), "", labelled));
    }

    const Wishes& wishes_;
    StepKind kind_;
    int user_;
    Fd signals_;
    std::set<Pid> tasks_;
    std::set<std::string> opened_;
    std::vector<Stream> streams_;
    long number_ = 0;
    int status_ = 0;
};

}  // namespace

bool inside_a_job() {
    return environment_variable("JOBWARDEN_JOB_ID") &&
           ::access(environment_variable("SLURM_TMPDIR").value_or("").c_str(), W_OK) == 0;
}

Result<int> run_step(const Wishes& wishes, const std::vector<std::string>& command, StepKind kind, int user) {
    return Tasks(wishes, kind, user).run(command);
}

}  // namespace jw
