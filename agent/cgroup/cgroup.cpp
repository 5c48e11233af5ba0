#include "agent/cgroup/cgroup.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "agent/base/text.hpp"

namespace jw {
namespace {

constexpr long default_period_us = 100'000;
constexpr int deepest = 16;

/// Listing a cgroup's many files is dear, and its count of links tells whether it has children.
std::vector<std::string> children_of(const Directory& directory) {
    struct stat info{};
    if (::fstat(directory.fd(), &info) == 0 && info.st_nlink == 2) return {};
    return directory.list(Directory::Only::directories).value_or({});
}

void collect_processes(const Directory& directory, int depth, std::vector<Pid>& pids) {
    const std::string list = directory.read("cgroup.procs").value_or("");
    for (const std::string_view line : split(list, "\n")) {
        if (const auto pid = parse_number<Pid>(line); pid > 0) pids.push_back(*pid);
    }
    if (depth == deepest) return;
    for (const std::string& name : children_of(directory)) {
        if (const auto inner = directory.subdirectory(name)) collect_processes(*inner, depth + 1, pids);
    }
}

Result<> remove_tree(const Directory& directory) {
    for (const std::string& name : children_of(directory)) {
        if (const auto inner = directory.subdirectory(name)) JW_TRY(remove_tree(*inner));
    }
    if (::rmdir(directory.path().c_str()) != 0 && errno != ENOENT)
        return errno_error("remove", directory.path());
    return {};
}

/// As the hugetlb controller spells them: "2MB", "1GB".
const std::vector<std::string>& huge_page_sizes() {
    static const std::vector<std::string> sizes = [] {
        std::vector<std::string> found;
        const auto pools = Directory::open("/sys/kernel/mm/hugepages");
        for (const std::string& pool : pools ? pools->list().value_or({}) : std::vector<std::string>{}) {
            const auto size =
                parse_number<long>(replace_all(replace_all(pool, "hugepages-", ""), "kB", "")).value_or(0);
            found.push_back(size >= 1L << 20 ? fmt::format("{}GB", size >> 20)
                            : size >= 1024   ? fmt::format("{}MB", size >> 10)
                                             : fmt::format("{}KB", size));
        }
        return found;
    }();
    return sizes;
}

/// Pages that were given back with MADV_FREE still count as anonymous, but have moved to the lists of file
/// pages, from which the kernel drops them.
MemoryUse without_lazily_freed(MemoryUse use, std::string_view stat, const std::string& prefix) {
    Bytes kept;
    for (const char* list : {"active_anon", "inactive_anon", "unevictable"}) {
        const auto size = keyed_number(stat, prefix + list);
        if (!size) return use;
        kept += {*size};
    }
    const Bytes freed = std::min(use.heap + use.tmpfs - kept, use.heap);
    use.heap = use.heap - freed;
    use.cache += freed;
    return use;
}

std::optional<std::uint64_t> read_number(const Directory& directory, const std::string& file) {
    return parse_number<std::uint64_t>(trim(directory.read(file).value_or("")));
}

}  // namespace

MemoryUse parse_memory_stat(std::string_view stat) {
    const auto field = [stat](std::string_view key) { return Bytes{keyed_number(stat, key).value_or(0)}; };
    if (keyed_number(stat, "total_rss")) {
        // v1 gives kernel memory only with the reclaimable caches mixed in, so there it is left out.
        return without_lazily_freed({.heap = field("total_rss"),
                                     .tmpfs = field("total_shmem"),
                                     .cache = field("total_cache") - field("total_shmem")},
                                    stat, "total_");
    }
    return without_lazily_freed({.heap = field("anon"),
                                 .tmpfs = field("shmem"),
                                 .kernel = field("kernel_stack") + field("pagetables") + field("percpu") +
                                           field("slab_unreclaimable") + field("sock"),
                                 .huge = field("hugetlb"),
                                 .cache = field("file") - field("shmem")},
                                stat, "");
}

Cgroup Cgroup::open(const std::vector<std::string>& paths) {
    Cgroup cgroup;
    for (const std::string& path : paths) {
        auto directory = Directory::open(path);
        if (!directory) continue;
        if (directory->has("memory.stat")) cgroup.memory_index_ = cgroup.directories_.size();
        const bool v1 = path.find("/hugetlb/") != std::string::npos;
        for (const std::string& size :
             v1 || paths.size() == 1 ? huge_page_sizes() : std::vector<std::string>{}) {
            const std::string file = fmt::format("hugetlb.{}.{}", size, v1 ? "usage_in_bytes" : "current");
            if (directory->has(file)) cgroup.huge_page_files_.push_back(file);
        }
        cgroup.directories_.push_back(*std::move(directory));
    }
    return cgroup;
}

std::vector<std::string> Cgroup::paths() const {
    std::vector<std::string> all;
    all.reserve(directories_.size());
    for (const Directory& directory : directories_) all.push_back(directory.path());
    return all;
}

const Directory* Cgroup::find(const std::string& file) const {
    const auto found = std::ranges::find_if(directories_, [&](const Directory& d) { return d.has(file); });
    return found == directories_.end() ? nullptr : &*found;
}

Result<std::string> Cgroup::read(const std::string& file) const {
    const Directory* directory = find(file);
    if (directory == nullptr) return Error{"the job's cgroup has no " + file, ENOENT};
    const std::string text = JW_TRY(directory->read(file));
    return std::string(trim(text));
}

Result<> Cgroup::write(const std::string& file, std::string_view value) const {
    const Directory* directory = find(file);
    if (directory == nullptr) return Error{"the job's cgroup has no " + file, ENOENT};
    return directory->write(file, value);
}

bool Cgroup::encloses(std::string_view name) const {
    if (!memory_index_) return false;
    // The log's names lack the mount point, so some start of the name must be the end of our path.
    for (; name.size() > 1 && name.starts_with('/'); name = name.substr(0, name.rfind('/'))) {
        if (directories_[*memory_index_].path().ends_with(name)) return true;
    }
    return false;
}

Result<> Cgroup::join() const {
    // A thread that moves itself through v1's "tasks" spares the kernel a lock that takes milliseconds.
    for (const Directory& directory : directories_) {
        JW_TRY(directory.write(directory.has("tasks") ? "tasks" : "cgroup.procs", "0"));
    }
    return {};
}

Result<> Cgroup::set_cpus(const CpuSet& cpus) const {
    return write("cpuset.cpus", cpus.str());
}

Result<> Cgroup::restore_cpus(const CpuSet& wanted) const {
    const Directory* cpuset = find("cpuset.cpus");
    const CpuSet left = cpus();
    // Before Linux 6.2, any change wipes what the job's threads have bound themselves to.
    if (cpuset == nullptr || wanted.empty() || left == wanted) return {};
    JW_TRY(set_cpus(wanted));
    for (const Pid pid : left.empty() ? processes() : std::vector<Pid>{})
        best_effort(cpuset->write("cgroup.procs", std::to_string(pid)));
    return {};
}

Result<> Cgroup::set_memory_limit(std::optional<Bytes> limit) const {
    const bool v2 = has("memory.max");
    const std::string none = v2 ? "max" : "-1";
    const std::string bytes = limit ? std::to_string(limit->count) : none;
    std::vector<std::pair<std::string, std::string>> writes{
        {v2 ? "memory.max" : "memory.limit_in_bytes", bytes}};
    if (has("memory.swap.max")) writes.emplace_back("memory.swap.max", limit ? "0" : none);
    if (has("memory.memsw.limit_in_bytes")) writes.emplace_back("memory.memsw.limit_in_bytes", bytes);
    // v1 insists at every moment that the limit with swap is the larger.
    if (!limit) std::ranges::reverse(writes);
    for (const auto& [file, value] : writes) JW_TRY(write(file, value));
    return {};
}

std::optional<Restraint> Cgroup::change(const std::string& file, std::string value) const {
    auto previous = read(file);
    if (!previous) return std::nullopt;
    // A limit that someone else has set is never loosened. A quota is its first number over its second.
    const auto amount = [](std::string_view text) {
        const auto parts = split(text, " ");
        const double number = parts.empty() ? -1 : parse_number<double>(parts.front()).value_or(-1);
        return number < 0 ? HUGE_VAL
                          : number / (parts.size() > 1 ? parse_number<double>(parts[1]).value_or(1) : 1);
    };
    return Restraint{.file = file,
                     .value = amount(*previous) < amount(value) ? *previous : std::move(value),
                     .previous = *previous};
}

std::optional<Restraint> Cgroup::cpu_quota(int cpus) const {
    if (auto quota = change("cpu.max", fmt::format("{} {}", cpus * default_period_us, default_period_us)))
        return quota;
    const long period =
        parse_number<long>(read("cpu.cfs_period_us").value_or("")).value_or(default_period_us);
    return change("cpu.cfs_quota_us", std::to_string(cpus * period));
}

std::optional<Restraint> Cgroup::lowest_weight() const {
    return has("cpu.weight") ? change("cpu.weight", "1") : change("cpu.shares", "10");
}

std::optional<Restraint> Cgroup::memory_brake(Bytes limit) const {
    return change("memory.high", std::to_string(limit.count));
}

std::optional<Restraint> Cgroup::freezer() const {
    if (has("cgroup.freeze")) return Restraint{.file = "cgroup.freeze", .value = "1", .previous = "0"};
    if (has("freezer.state"))
        return Restraint{.file = "freezer.state", .value = "FROZEN", .previous = "THAWED"};
    return std::nullopt;
}

std::optional<MemoryCounters> Cgroup::memory() const {
    if (!memory_index_) return std::nullopt;
    const Directory& directory = directories_[*memory_index_];
    const auto stat = directory.read("memory.stat");
    if (!stat) return std::nullopt;
    const bool v1 = keyed_number(*stat, "total_rss").has_value();
    const std::string events = directory.read(v1 ? "memory.oom_control" : "memory.events").value_or("");

    MemoryCounters counters{.use = parse_memory_stat(*stat),
                            .oom_kills = static_cast<int>(keyed_number(events, "oom_kill").value_or(0))};
    Bytes huge;
    for (const std::string& file : huge_page_files_)
        huge += {parse_number<std::uint64_t>(read(file).value_or("")).value_or(0)};
    counters.use.huge = std::max(counters.use.huge, huge);
    if (const auto ooms = keyed_number(events, "oom")) counters.ooms_at_limit = static_cast<int>(*ooms);
    if (const auto peak = read_number(directory, v1 ? "memory.max_usage_in_bytes" : "memory.peak")) {
        counters.peak = Bytes{*peak};
    }
    return counters;
}

std::optional<Duration> Cgroup::cpu_time() const {
    if (const auto v1 = parse_number<long>(read("cpuacct.usage").value_or(""))) return Duration(*v1);
    const auto v2 = keyed_number(read("cpu.stat").value_or(""), "usage_usec");
    return v2 ? std::optional<Duration>(std::chrono::microseconds(*v2)) : std::nullopt;
}

std::optional<Bytes> Cgroup::memory_limit() const {
    // v2 writes "max" for none, and v1 the largest number that it can.
    const auto limit = parse_number<std::uint64_t>(
        read(has("memory.max") ? "memory.max" : "memory.limit_in_bytes").value_or(""));
    return limit && *limit < 1ULL << 60U ? std::optional(Bytes{*limit}) : std::nullopt;
}

std::vector<Pid> Cgroup::processes() const {
    std::vector<Pid> pids;
    for (const Directory& directory : directories_) collect_processes(directory, 0, pids);
    std::ranges::sort(pids);
    pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
    return pids;
}

bool Cgroup::is_populated() const {
    const auto v2 = directories_.size() == 1 ? keyed_number(read("cgroup.events").value_or(""), "populated")
                                             : std::nullopt;
    return v2 ? *v2 != 0 : !processes().empty();
}

Result<> Cgroup::remove() const {
    for (const Directory& directory : directories_) JW_TRY(remove_tree(directory));
    return {};
}

}  // namespace jw
