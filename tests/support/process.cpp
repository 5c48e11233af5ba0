#include "tests/support/process.hpp"

#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/system.hpp"

namespace jw::test {
namespace {

namespace fs = std::filesystem;

Pid start(Words command, std::optional<Uid> user, Words variables, int out, int err) {
    if (user && ::geteuid() == 0) {
        const std::string id = std::to_string(*user);
        command.insert(command.begin(), {"setpriv", "--reuid", id, "--regid", id, "--clear-groups"});
    }
    const auto is_path = [](const std::string& variable) { return variable.starts_with("PATH="); };
    if (std::ranges::none_of(variables, is_path))
        variables.push_back("PATH=" + program("") + ":/usr/sbin:/usr/bin:/sbin:/bin");
    command.insert(command.begin(), "env");  // which searches the new PATH
    return must(spawn({command, variables, {-1, out, err}}));
}

struct Programs {
    Programs() {
        path = fs::temp_directory_path() / "jobwarden-bin-XXXXXX";
        if (::mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
        ::chmod(path.c_str(), 0755);
        for (const char* name :
             {"jobwarden", "jobwarden-helper", "agentctl", "workload", "openmp", "ranks"}) {
            fs::copy_file(must(sibling_program(name)), path + "/" + name);
            ::chmod((path + "/" + name).c_str(), 0755);
        }
        fs::copy(must(sibling_program("fronts")), path + "/fronts",
                 fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    }
    Programs(const Programs&) = delete;
    Programs& operator=(const Programs&) = delete;
    ~Programs() { fs::remove_all(path); }

    std::string path;
};

}  // namespace

std::string program(const std::string& name) {
    static const Programs programs;
    return programs.path + "/" + name;
}

Ran run(const Words& command, std::optional<Uid> user, const Words& variables) {
    const Fd out = must(memory_file(""));
    const Fd err = must(memory_file(""));
    int status = 0;
    ::waitpid(start(command, user, variables, out.get(), err.get()), &status, 0);
    const auto text = [](const Fd& file) { return slurp(fmt::format("/proc/self/fd/{}", file.get())); };
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), text(out), text(err)};
}

Background::Background(const Words& command, std::optional<Uid> user, const std::string& log,
                       const Words& variables) {
    const Fd file = must(open_file(log, O_WRONLY | O_CREAT | O_APPEND, 0644));
    pid_ = start(command, user, variables, file.get(), file.get());
}

Background::~Background() {
    if (pid_ != 0) ::kill(-pid_, SIGKILL);
    end(SIGKILL);
}

bool Background::running() {
    if (pid_ != 0 && ::waitpid(pid_, &status_, WNOHANG) != 0) pid_ = 0;
    return pid_ != 0;
}

int Background::end(int signal) {
    if (pid_ == 0) return status_;
    ::kill(pid_, signal);
    ::waitpid(std::exchange(pid_, 0), &status_, 0);
    return status_;
}

void await(const std::string& what, const std::function<bool()>& condition) {
    const Instant deadline = now() + (guest() ? 300s : 60s);
    for (Duration pause = 10ms;; pause = std::min<Duration>(pause * 2, guest() ? 1s : 250ms)) {
        const Instant asked = now();
        if (condition()) return;
        if (now() > deadline) throw std::runtime_error("gave up waiting for " + what);
        // A sanitized agentctl is so dear that asking often would crowd the jobs, and excuse them.
        std::this_thread::sleep_for(is_sanitized ? std::clamp<Duration>(8 * (now() - asked), pause, 2s)
                                                 : pause);
    }
}

std::optional<std::string> guest() {
    return environment_variable("JOBWARDEN_TEST_GUEST");
}

bool in_ci() {
    return environment_variable("CI").has_value();
}

std::string slurp(const std::string& path) {
    return read_file(path).value_or("");
}

void spit(const std::string& path, const std::string& text, mode_t mode) {
    const Fd file = must(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
    ::fchmod(file.get(), mode);
    must(write_all(file.get(), path, text));
}

std::string unwrapped(const std::string& text) {
    const auto words = split(text, " \n");
    return join({words.begin(), words.end()}, " ");
}

}  // namespace jw::test
