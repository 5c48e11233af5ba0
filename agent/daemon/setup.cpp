#include "agent/daemon/setup.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "agent/os/files.hpp"

namespace jw {

std::int64_t prepare_process() {
    sigset_t handled{};
    ::sigemptyset(&handled);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGPIPE, SIGXFSZ}) {
        ::sigaddset(&handled, signal);
        static_cast<void>(std::signal(signal, SIG_DFL));  // a shell may have left it ignored
    }
    ::pthread_sigmask(SIG_BLOCK, &handled, nullptr);
    ::umask(077);

    // On a node that is out of memory, the daemon must not wait for its own pages to be read again. Only
    // those that it has touched are held.
    if (::geteuid() == 0) ::mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);

    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    const rlim_t inherited = std::exchange(files.rlim_cur, files.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &files);
    return static_cast<std::int64_t>(inherited);
}

Result<Fd> claim_state_dir(const std::string& path) {
    // Users pass through it to their scripts, and can list nothing.
    JW_TRY(make_directories(path, 0711));
    const Directory directory = JW_TRY(Directory::open(path));
    struct stat info{};
    if (::fstat(directory.fd(), &info) != 0) return errno_error("examine", path);
    if (info.st_uid != ::geteuid() || (info.st_mode & S_IWOTH) != 0 ||
        (info.st_uid == 0 && info.st_gid != 0 && (info.st_mode & S_IWGRP) != 0)) {
        return fail("others can write to the state directory {}", path)
            .with_hint("it must be the daemon's user's alone");
    }
    Fd lock = JW_TRY(directory.open_file("lock", O_RDWR | O_CREAT));
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return fail("another jobwarden is using {}", path);
    return lock;
}

std::vector<std::string> keep_fixed_settings(const Settings& running, Settings& next) {
    std::vector<std::string> differed;
    const auto keep = [&](const char* key, const auto& current, auto& wanted) {
        if (std::exchange(wanted, current) != current) differed.emplace_back(key);
    };
    keep("agent.socket", running.agent.socket, next.agent.socket);
    keep("agent.state_dir", running.agent.state_dir, next.agent.state_dir);
    keep("agent.listen", running.agent.listen, next.agent.listen);
    keep("agent.sensor", running.agent.sensor, next.agent.sensor);
    keep("agent.hooks_off", running.agent.hooks_off, next.agent.hooks_off);
    keep("agent.node_name", running.agent.node_name, next.agent.node_name);
    keep("agent.cgroups", running.agent.cgroups, next.agent.cgroups);
    keep("scheduler.bind", running.scheduler.bind, next.scheduler.bind);
    keep("scheduler.topology", running.scheduler.topology, next.scheduler.topology);
    keep("scheduler.system_cpus", running.scheduler.system_cpus, next.scheduler.system_cpus);
    keep("scheduler.allocate", running.scheduler.allocate, next.scheduler.allocate);
    keep("scheduler.find_gpus", running.scheduler.find_gpus, next.scheduler.find_gpus);
    keep("device", running.scheduler.devices, next.scheduler.devices);
    return differed;
}

}  // namespace jw
