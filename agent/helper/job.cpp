#include <linux/mempolicy.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>

#include "agent/base/text.hpp"
#include "agent/cgroup/cgroup.hpp"
#include "agent/helper/helper.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/system.hpp"
#include "agent/os/terminal.hpp"
#include "agent/os/users.hpp"

namespace jw {
namespace {

/// A job starts like any process, whatever was arranged for the daemon and the supervisor.
void shed_inheritance(const Plan& plan) {
    ::setsid();
    unblock_signals();
    // posix_spawn leaves glibc's two private signals ignored, and sigaction() refuses to touch them.
    const std::array<unsigned long, 4> default_action{};
    for (const int signal : {32, 33}) ::syscall(SYS_rt_sigaction, signal, &default_action, nullptr, 8);
    if (const auto self = Directory::open("/proc/self")) {
        if (self->read("oom_score_adj").value_or("").starts_with('-'))
            best_effort(self->write("oom_score_adj", "0"));
    }
    if (::getpriority(PRIO_PROCESS, 0) < 0) ::setpriority(PRIO_PROCESS, 0, 0);
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = std::min(static_cast<rlim_t>(plan.open_files), files.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &files);
    ::umask(plan.umask & 0777U);
}

Result<> bind_memory(const CpuSet& nodes) {
    constexpr std::size_t bits = 64;
    std::array<unsigned long, CpuSet::limit / bits> mask{};
    std::size_t highest = 0;
    for (const int node : nodes) {
        highest = static_cast<std::size_t>(node);
        mask.at(highest / bits) |= 1UL << (highest % bits);
    }
    if (nodes.empty() || ::syscall(SYS_set_mempolicy, MPOL_BIND, mask.data(), highest + 2) == 0) return {};
    return errno_error("bind the job's memory to NUMA nodes", nodes.str());
}

Result<> make_scratch(const Plan& plan) {
    if (plan.scratch.empty()) return {};
    if (::mkdir(plan.scratch.c_str(), 0700) != 0 || ::chmod(plan.scratch.c_str(), 0700) != 0)
        return errno_error("create", plan.scratch);
    if (plan.hosts.empty()) return {};
    const Fd file = JW_TRY(open_file(plan.host_file, O_WRONLY | O_CREAT | O_EXCL));
    return write_all(file.get(), plan.host_file, plan.hosts);
}

Result<> confine(const Plan& plan) {
    const Cgroup cgroup = Cgroup::open(plan.cgroups);
    if (cgroup.paths() != plan.cgroups) return fail("the job's cgroup has disappeared");
    JW_TRY(cgroup.join());
    JW_TRY(bind_memory(plan.memory_nodes));
    return plan.affinity.empty() ? Result<>{} : set_affinity(0, plan.affinity);
}

Result<> redirect(int target, const std::string& path, int flags) {
    const Fd file = JW_TRY(open_file(path, flags, 0666));
    if (::dup2(file.get(), target) < 0) return errno_error("redirect to", path);
    return {};
}

/// Appending lets the daemon's warnings fall between the job's own lines.
Result<> open_output(const Plan& plan) {
    const int flags = O_WRONLY | O_CREAT | O_APPEND | (plan.append ? 0 : O_TRUNC);
    if (::chdir(plan.directory.c_str()) != 0) return errno_error("enter", plan.directory);
    JW_TRY(redirect(STDERR_FILENO, plan.error, flags));
    if (plan.output != plan.error) return redirect(STDOUT_FILENO, plan.output, flags);
    if (::dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return errno_error("redirect to", plan.output);
    return {};
}

Result<> run(const Plan& plan, const Spool& spool) {
    JW_TRY(redirect(STDIN_FILENO, "/dev/null", O_RDONLY));
    shed_inheritance(plan);
    JW_TRY(confine(plan));
    const Fd script = JW_TRY(open_file(spool.script_path(), O_RDONLY));

    // Nothing that the user named is touched before this line, and their environment only by exec.
    JW_TRY(become(plan.owner));
    JW_TRY(open_output(plan));
    if (!plan.input.empty()) JW_TRY(redirect(STDIN_FILENO, plan.input, O_RDONLY));
    JW_TRY(make_scratch(plan));

    // Naming the interpreter lets the spool be on a noexec mount. The descriptor serves where the way to the
    // state directory is closed to the user.
    std::vector<std::string> arguments = plan.interpreter;
    const bool reachable = ::access(spool.script_path().c_str(), R_OK) == 0;
    arguments.push_back(reachable ? spool.script_path()
                                  : fmt::format("/proc/self/fd/{}", ::fcntl(script.get(), F_DUPFD, 100)));
    arguments.insert(arguments.end(), plan.arguments.begin(), plan.arguments.end());
    ::execve(arguments.front().c_str(), exec_array(arguments).data(), exec_array(plan.environment).data());
    return errno_error("run the interpreter", quote(arguments.front()));
}

}  // namespace

Error become_job(const Plan& plan, const Spool& spool) {
    return run(plan, spool).error();
}

}  // namespace jw
