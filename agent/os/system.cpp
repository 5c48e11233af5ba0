#include "agent/os/system.hpp"

#include <sched.h>
#include <sys/random.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <ctime>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"

namespace jw {
namespace {

using Mask = std::array<cpu_set_t, CpuSet::limit / CPU_SETSIZE>;

Duration read_clock(clockid_t clock) {
    timespec time{};
    ::clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

std::string xdg_directory(const char* variable, std::string_view under_home) {
    const std::string home = environment_variable("HOME").value_or("");
    return environment_variable(variable).value_or(fmt::format("{}/{}", home, under_home)) + "/jobwarden";
}

}  // namespace

Instant now() {
    return Instant(read_clock(CLOCK_BOOTTIME));
}

WallTime wall_now() {
    return WallTime(read_clock(CLOCK_REALTIME));
}

std::string format_local_time(WallTime time) {
    const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
    std::tm parts{};
    std::array<char, 32> text{};
    ::localtime_r(&seconds, &parts);
    return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

std::string random_word() {
    std::uint64_t bits = 0;
    while (::getrandom(&bits, sizeof bits, 0) < 0 && errno == EINTR) continue;
    return fmt::format("{:016x}", bits);
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> buffer{};
    ::gethostname(buffer.data(), buffer.size() - 1);
    const std::string_view name = buffer.data();
    return printable(name.substr(0, name.find('.')));
}

Result<std::string> boot_id() {
    const std::string text = JW_TRY(read_file("/proc/sys/kernel/random/boot_id"));
    return std::string(trim(text));
}

Result<CpuSet> online_cpus() {
    const std::string list = JW_TRY(read_file("/sys/devices/system/cpu/online"));
    return CpuSet::parse(list);
}

Result<CpuSet> affinity_of(Pid tid) {
    Mask mask{};
    if (::sched_getaffinity(tid, sizeof mask, mask.data()) != 0) return errno_error("read", "a CPU affinity");
    std::vector<int> cpus;
    const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
    for (std::size_t cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
    }
    return CpuSet(std::move(cpus));
}

Result<> set_affinity(Pid tid, const CpuSet& cpus) {
    Mask mask{};
    for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
    if (::sched_setaffinity(tid, sizeof mask, mask.data()) != 0)
        return errno_error("bind to CPUs", cpus.str());
    return {};
}

std::optional<std::string> environment_variable(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets variables
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

std::string default_socket(Uid uid) {
    if (uid == 0) return "/run/jobwarden/agent.sock";
    const auto runtime = environment_variable("XDG_RUNTIME_DIR");
    return (runtime ? *runtime + "/jobwarden" : default_state_dir(uid)) + "/agent.sock";
}

std::string default_state_dir(Uid uid) {
    return uid == 0 ? "/var/lib/jobwarden" : xdg_directory("XDG_STATE_HOME", ".local/state");
}

std::string default_settings_file(Uid uid) {
    return (uid == 0 ? "/etc/jobwarden" : xdg_directory("XDG_CONFIG_HOME", ".config")) + "/jobwarden.toml";
}

}  // namespace jw
