#include "agent/proc/memory.hpp"

#include <linux/kcmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"
#include "agent/proc/process.hpp"

namespace jw {
namespace {

struct AddressSpace {
    ProcessStat process;
    std::string rollup{};
    Bytes heap{};

    [[nodiscard]] Bytes field(std::string_view key) const {
        return kib(keyed_number(rollup, key).value_or(0));
    }
};

/// A child between vfork and exec runs in its parent's address space, and reports all of it as its own.
bool share_memory(const AddressSpace& a, const AddressSpace& b) {
    const long order = ::syscall(SYS_kcmp, a.process.id.pid, b.process.id.pid, KCMP_VM, 0, 0);
    // Where the kernel will not say, relatives might, and counting too little convicts nobody.
    return order < 0 ? a.process.parent == b.process.id.pid || b.process.parent == a.process.id.pid
                     : order == 0;
}

bool is_repeat(const AddressSpace& space, const std::vector<AddressSpace>& counted) {
    return std::ranges::any_of(counted, [&](const AddressSpace& other) {
        const bool related = space.process.parent == other.process.id.pid ||
                             other.process.parent == space.process.id.pid ||
                             space.process.parent == other.process.parent;
        return related && share_memory(space, other);
    });
}

/// The number in a word of numa_maps such as "dirty=12".
std::optional<std::uint64_t> number_in(const std::vector<std::string_view>& words, std::string_view key) {
    const auto word = std::ranges::find_if(words, [&](std::string_view w) { return w.starts_with(key); });
    return word == words.end() ? std::nullopt : parse_number<std::uint64_t>(word->substr(key.size()));
}

/// False if `directory`, in /proc, shows no memory.
bool measure(AddressSpace& space, const std::string& directory) {
    space.rollup = read_file(directory + "/smaps_rollup").value_or("");
    if (!keyed_number(space.rollup, "Pss_Anon:")) return false;
    // What was given back with MADV_FREE is the kernel's to drop.
    space.heap = space.field("Pss_Anon:") - space.field("LazyFree:");
    // From Linux 6.1 to 6.4, smaps leaves out the transparent huge pages that NUMA balancing has marked.
    const Bytes resident =
        kib(keyed_number(read_file(directory + "/status").value_or(""), "RssAnon:").value_or(0));
    if (resident >= space.field("Anonymous:") + mib(2))
        space.heap = std::max(space.heap, least_heap(read_file(directory + "/numa_maps").value_or("")));
    return true;
}

bool measure(AddressSpace& space) {
    const Pid pid = space.process.id.pid;
    if (measure(space, fmt::format("/proc/{}", pid))) return true;
    // A process whose first thread has exited shows its memory only under the others.
    const std::vector<Pid> threads = list_threads(pid);
    return threads.size() > 1 && measure(space, fmt::format("/proc/{}/task/{}", pid, threads.back()));
}

void collect_files(const Directory& directory, Uid owner, WallTime since, int depth, int& budget,
                   std::vector<MemoryHolder>& files) {
    for (const std::string& name : directory.list().value_or({})) {
        struct stat info{};
        if (--budget < 0) return;
        if (::fstatat(directory.fd(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0 || info.st_uid != owner)
            continue;
        const WallTime changed(std::chrono::seconds(info.st_ctim.tv_sec) + Duration(info.st_ctim.tv_nsec));
        const Bytes size{static_cast<std::uint64_t>(info.st_blocks) * 512};
        if (S_ISREG(info.st_mode) && changed >= since && size >= mib(1)) {
            files.push_back({.name = printable(directory.path() + "/" + name), .size = size});
        }
        struct stat parent{};
        const bool same_mount = ::fstat(directory.fd(), &parent) == 0 && parent.st_dev == info.st_dev;
        if (!S_ISDIR(info.st_mode) || depth == 0 || !same_mount) continue;
        if (const auto inner = directory.subdirectory(name))
            collect_files(*inner, owner, since, depth - 1, budget, files);
    }
}

}  // namespace

Bytes least_heap(std::string_view numa_maps) {
    Bytes heap;
    for (const std::string_view line : split(numa_maps, "\n")) {
        if (line.find(" file=") != std::string_view::npos) continue;
        const auto words = split(line, " ");
        const std::uint64_t pages =
            std::min(number_in(words, "anon=").value_or(0), number_in(words, "dirty=").value_or(0));
        heap += kib(pages * number_in(words, "kernelpagesize_kB=").value_or(0) /
                    std::max<std::uint64_t>(number_in(words, "mapmax=").value_or(1), 1));
    }
    return heap;
}

std::optional<MemoryUse> proportional_memory(const std::vector<Pid>& pids) {
    std::vector<AddressSpace> spaces;
    for (const Pid pid : pids) {
        const auto process = read_stat(pid);
        if (!process) continue;
        AddressSpace space{*process};
        if (!is_repeat(space, spaces) && measure(space)) spaces.push_back(std::move(space));
    }
    // The share of one that has since gone passed to those read after it, so it would count twice.
    std::erase_if(spaces, [](const AddressSpace& space) {
        const auto process = read_stat(space.process.id.pid);
        return !process || process->id != space.process.id || process->exiting != space.process.exiting;
    });
    if (spaces.empty()) return std::nullopt;

    MemoryUse use;
    Bytes shared_huge;
    for (const AddressSpace& space : spaces) {
        use.heap += space.heap;
        use.shared += space.field("Pss_Shmem:");
        use.cache += space.field("Pss_File:");
        use.huge += space.field("Private_Hugetlb:");
        shared_huge = std::max(shared_huge, space.field("Shared_Hugetlb:"));
    }
    use.huge += shared_huge;
    return use;
}

std::vector<MemoryHolder> tmpfs_files(Uid owner, WallTime since) {
    std::vector<MemoryHolder> files;
    int budget = 2000;
    // File times come from a coarse clock, which can lag the one that `since` came from.
    if (const auto shm = Directory::open("/dev/shm"))
        collect_files(*shm, owner, since - 20ms, 3, budget, files);
    std::ranges::sort(files, std::greater{}, &MemoryHolder::size);
    files.resize(std::min<std::size_t>(files.size(), 3));
    return files;
}

}  // namespace jw
