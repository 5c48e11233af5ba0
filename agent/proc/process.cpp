#include "agent/proc/process.hpp"

#include <sys/syscall.h>

#include <filesystem>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"

namespace jw {
namespace {

constexpr std::uint64_t pf_exiting = 0x4;
constexpr std::uint64_t pf_kthread = 0x200000;

Result<std::vector<Pid>> numbered_entries(const std::string& path) {
    const Directory directory = JW_TRY(Directory::open(path));
    const auto names = JW_TRY(directory.list());
    std::vector<Pid> numbers;
    for (const std::string& name : names) {
        if (const auto number = parse_number<Pid>(name)) numbers.push_back(*number);
    }
    return numbers;
}

}  // namespace

std::optional<ProcessStat> parse_stat(std::string_view text) {
    // The name is the user's and can hold anything, so it ends at the last parenthesis.
    const auto open = text.find(" (");
    const auto close = text.rfind(')');
    if (open == std::string_view::npos || close == std::string_view::npos || close < open) return {};
    const auto fields = split(text.substr(close + 1), " \n");
    const auto pid = parse_number<Pid>(text.substr(0, open));
    if (!pid || fields.size() < 37) return {};

    // Numbered as in proc(5).
    const auto field = [&](std::size_t n) { return parse_number<std::uint64_t>(fields[n - 3]).value_or(0); };
    return ProcessStat{.id = {*pid, field(22)},
                       .name = std::string(text.substr(open + 2, close - open - 2)),
                       .state = fields[0].front(),
                       .parent = static_cast<Pid>(field(4)),
                       .group = static_cast<Pid>(field(5)),
                       .kernel_thread = (field(9) & pf_kthread) != 0,
                       .exiting = (field(9) & pf_exiting) != 0,
                       .reaped_children = field(11) > 0,  // their page faults: no child lives without one
                       .own_time = static_cast<long>(field(14) + field(15)) * clock_tick,
                       .children_time = static_cast<long>(field(16) + field(17)) * clock_tick,
                       .cpu = static_cast<int>(field(39))};
}

std::optional<ProcessStat> read_stat(Pid pid) {
    return parse_stat(read_file(fmt::format("/proc/{}/stat", pid)).value_or(""));
}

Result<std::vector<ProcessStat>> list_processes() {
    const std::vector<Pid> pids = JW_TRY(numbered_entries("/proc"));
    std::vector<ProcessStat> processes;
    for (const Pid pid : pids) {
        auto stat = read_stat(pid);
        if (stat && !stat->kernel_thread) processes.push_back(std::move(*stat));
    }
    return processes;
}

std::optional<std::pair<Duration, Duration>> read_schedstat(const std::string& directory) {
    const std::string text = read_file(directory + "/schedstat").value_or("");
    const auto times = split(text, " ");
    if (times.size() < 2) return std::nullopt;
    return std::pair{Duration(parse_number<long>(times[0]).value_or(0)),
                     Duration(parse_number<long>(times[1]).value_or(0))};
}

std::vector<Pid> list_threads(Pid pid) {
    return numbered_entries(fmt::format("/proc/{}/task", pid)).value_or({});
}

std::optional<Uid> real_uid(Pid pid) {
    const auto owner = owner_of(pid);
    return owner ? std::optional(owner->uid) : std::nullopt;
}

ProcessTree::ProcessTree(const std::vector<ProcessStat>& processes) {
    for (const ProcessStat& process : processes) {
        by_pid_.emplace(process.id.pid, &process);
        by_parent_.emplace(process.parent, &process);
    }
}

const ProcessStat* ProcessTree::find(ProcessId process) const {
    const auto found = by_pid_.find(process.pid);
    return found != by_pid_.end() && found->second->id == process ? found->second : nullptr;
}

std::vector<const ProcessStat*> ProcessTree::children(ProcessId parent) const {
    std::vector<const ProcessStat*> found;
    const auto [first, last] = by_parent_.equal_range(parent.pid);
    for (auto entry = first; entry != last; ++entry) {
        // A list is not read at one instant: an older "child" had an earlier owner of that pid for parent.
        if (entry->second->id.start_ticks >= parent.start_ticks) found.push_back(entry->second);
    }
    return found;
}

std::vector<const ProcessStat*> ProcessTree::descendants(ProcessId root) const {
    if (find(root) == nullptr) return {};
    std::vector<const ProcessStat*> found = children(root);
    for (std::size_t next = 0; next < found.size(); ++next) {
        for (const ProcessStat* child : children(found[next]->id)) {
            if (child->id != root) found.push_back(child);
        }
    }
    return found;
}

std::string executable_of(Pid pid) {
    std::error_code ignored;
    return replace_all(std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored).string(),
                       " (deleted)", "");
}

std::vector<std::string> cgroups_of(Pid pid) {
    const std::string membership = read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
    std::vector<std::string> paths;
    for (const std::string_view line : split(membership, "\n")) {
        const std::string_view path = line.substr(std::min(line.find('/'), line.size()));
        if (!contains(paths, path)) paths.emplace_back(path);
    }
    return paths;
}

std::optional<Owner> owner_of(Pid pid) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    const auto uid = keyed_number(status, "Uid:");
    const auto gid = keyed_number(status, "Gid:");
    const auto groups = status.find("\nGroups:");
    if (!uid || !gid || groups == std::string::npos) return std::nullopt;
    Owner owner{.uid = static_cast<Uid>(*uid), .gid = static_cast<Gid>(*gid), .name = std::to_string(*uid)};
    const std::string_view line =
        std::string_view(status).substr(groups, status.find('\n', groups + 1) - groups);
    for (const std::string_view word : split(line, " \t")) {
        if (const auto group = parse_number<Gid>(word)) owner.groups.push_back(*group);
    }
    return owner;
}

bool is_alive(ProcessId process) {
    const auto stat = read_stat(process.pid);
    return stat && stat->id == process;
}

bool send_signal(ProcessId process, int signal) {
    const Fd pidfd(static_cast<int>(::syscall(SYS_pidfd_open, process.pid, 0)));
    return pidfd && is_alive(process) &&
           ::syscall(SYS_pidfd_send_signal, pidfd.get(), signal, nullptr, 0) == 0;
}

}  // namespace jw
