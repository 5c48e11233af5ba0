#include <sys/wait.h>

#include <filesystem>

#include "agent/helper/helper.hpp"
#include "agent/os/users.hpp"

namespace jw {
namespace {

namespace fs = std::filesystem;

/// Tools such as Go and Nix leave directories that not even their owner can write to.
void unlock(const fs::path& directory) {
    std::error_code failure;
    const auto open_up = [](const fs::path& path) {
        std::error_code ignored;
        if (fs::is_directory(fs::symlink_status(path, ignored)))
            fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
    };
    open_up(directory);
    for (fs::recursive_directory_iterator at(directory, failure); !failure && at != fs::end(at);
         at.increment(failure))
        open_up(at->path());
}

}  // namespace

void remove_scratch(const Owner& owner, const std::string& path) {
    // Most jobs leave it empty, and rmdir follows no link.
    if (path.empty() || ::rmdir(path.c_str()) == 0 || errno == ENOENT) return;
    const Pid pid = ::fork();
    if (pid != 0) {
        if (pid > 0) ::waitpid(pid, nullptr, 0);
        return;
    }
    std::error_code failure;
    if (!become(owner)) ::_exit(1);
    fs::remove_all(path, failure);
    if (failure && !fs::is_symlink(path, failure)) unlock(path);
    fs::remove_all(path, failure);
    ::_exit(0);
}

}  // namespace jw
