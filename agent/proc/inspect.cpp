#include "agent/proc/inspect.hpp"

#include <elf.h>
#include <sys/syscall.h>

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"

namespace jw {
namespace {

constexpr std::size_t most_threads = 32;
constexpr std::string_view nul{"\0", 1};

struct Code {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    std::string file;
};

std::vector<Code> mapped_code(const Directory& process) {
    const std::string maps = process.read("maps").value_or("");
    std::vector<Code> code;
    for (const std::string_view line : split(maps, "\n")) {
        const auto slash = line.rfind('/');
        const auto space = line.find(' ');
        if (slash == std::string_view::npos || space + 3 >= slash || line[space + 3] != 'x') continue;
        Code range{.file = printable(replace_all(line.substr(slash + 1), " (deleted)", ""))};
        const char* dash = std::from_chars(line.data(), line.data() + space, range.begin, 16).ptr;
        std::from_chars(dash + 1, line.data() + space, range.end, 16);
        code.push_back(std::move(range));
    }
    return code;
}

template <typename T>
bool read_at(int fd, std::uint64_t offset, T* into, std::size_t count = 1) {
    return ::pread(fd, into, sizeof(T) * count, static_cast<off_t>(offset)) ==
           static_cast<ssize_t>(sizeof(T) * count);
}

/// glibc keeps a thread's start routine in its descriptor, a little after the robust-futex list whose address
/// the kernel knows, and no pointer into code lies between the two. This needs no ptrace stop and no offsets.
std::string starter_of(Pid tid, int memory, const std::vector<Code>& code) {
    std::uintptr_t list = 0;
    std::size_t size = 0;
    std::array<std::uintptr_t, 128> words{};
    if (::syscall(SYS_get_robust_list, tid, &list, &size) != 0 || !read_at(memory, list, &words)) return {};
    for (const std::uintptr_t word : words) {
        const auto range = std::ranges::upper_bound(code, word, {}, &Code::end);
        if (range != code.end() && range->begin <= word) return range->file;
    }
    return {};
}

/// The file is the user's, so every size in it is checked and only the table of names is read.
std::vector<std::string> section_names(const Directory& process) {
    const Fd file = process.open_file("exe", O_RDONLY).value_or({});
    Elf64_Ehdr header{};
    Elf64_Shdr table{};
    if (!read_at(file.get(), 0, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !read_at(file.get(), header.e_shoff + header.e_shstrndx * sizeof table, &table) ||
        table.sh_size > 8192) {
        return {};
    }
    std::string text(table.sh_size, '\0');
    if (!read_at(file.get(), table.sh_offset, text.data(), text.size())) return {};
    std::vector<std::string> names;
    for (const std::string_view name : split(text, nul)) names.push_back(printable(name));
    return names;
}

std::map<std::string, int> numeric_variables(const Directory& process) {
    const std::string environment = process.read("environ").value_or("");
    std::map<std::string, int> variables;
    for (const std::string_view entry : split(environment, nul)) {
        const auto equals = entry.find('=');
        const auto value = parse_number<int>(entry.substr(equals + 1));
        if (value) variables.emplace(printable(entry.substr(0, equals)), *value);
    }
    return variables;
}

}  // namespace

ProcessFacts inspect_process(Pid pid, const std::vector<Pid>& busy_threads) {
    const auto process = Directory::open(fmt::format("/proc/{}", pid));
    if (!process) return {};
    ProcessFacts facts{.sections = section_names(*process), .variables = numeric_variables(*process)};
    const std::vector<Code> code = mapped_code(*process);
    for (const Code& range : code) facts.libraries.push_back(range.file);

    const Fd memory = process->open_file("mem", O_RDONLY).value_or({});
    for (const Pid tid : busy_threads) {
        const auto name = process->read(fmt::format("task/{}/comm", tid));
        if (!name || tid == pid) continue;  // the first thread was started by no library
        facts.busy_threads.push_back({printable(trim(*name)), starter_of(tid, memory.get(), code)});
        if (facts.busy_threads.size() == most_threads) break;
    }
    return facts;
}

}  // namespace jw
