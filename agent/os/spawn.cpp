#include "agent/os/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "agent/base/text.hpp"

namespace jw {
namespace {

void arrange_descriptors(posix_spawn_file_actions_t& actions, std::vector<int> sources) {
    if (sources.size() < 3) sources.resize(3, -1);
    const int count = static_cast<int>(sources.size());
    // By way of higher numbers, since a source may sit where another is to go.
    const int spare = std::max(std::ranges::max(sources) + 1, count);
    for (int i = 0; i < count; ++i) {
        const int source = sources[static_cast<std::size_t>(i)];
        if (source >= 0) {
            ::posix_spawn_file_actions_adddup2(&actions, source, spare + i);
        } else {
            ::posix_spawn_file_actions_addopen(&actions, spare + i, "/dev/null", O_RDWR, 0);
        }
    }
    for (int i = 0; i < count; ++i) ::posix_spawn_file_actions_adddup2(&actions, spare + i, i);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, count);
}

}  // namespace

Result<Pid> spawn(const Command& command) {
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    arrange_descriptors(actions, command.descriptors);

    posix_spawnattr_t attributes{};
    sigset_t signals{};
    ::posix_spawnattr_init(&attributes);
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    Pid pid = 0;
    const int error =
        ::posix_spawnp(&pid, command.arguments.at(0).c_str(), &actions, &attributes,
                       exec_array(command.arguments).data(), exec_array(command.environment).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return Error{"cannot run " + printable(command.arguments.front()), error};
    return pid;
}

std::vector<char*> exec_array(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

std::vector<std::string> current_environment() {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
    return entries;
}

Result<std::string> sibling_program(const std::string& name) {
    std::error_code ignored;
    const std::filesystem::path here = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
    const std::string installed = (here / JOBWARDEN_LIBEXEC / name).lexically_normal();
    for (const std::string& path : {std::string(here / name), installed}) {
        if (::access(path.c_str(), X_OK) == 0) return path;
    }
    return errno_error("find", installed).with_hint("install all of jobwarden, as `cmake --install` does");
}

}  // namespace jw
