#include "agent/proc/kernel_log.hpp"

#include <cerrno>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"

namespace jw {
namespace {

/// The text between the first `before` and the next `after`.
std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
    const auto start = text.find(before);
    if (start == std::string_view::npos) return {};
    text.remove_prefix(start + before.size());
    return text.substr(0, text.find(after));
}

std::string_view from_last(std::string_view text, std::string_view marker) {
    return text.substr(std::min(text.rfind(marker), text.size()));
}

Bytes size_after(std::string_view text, std::string_view key) {
    return kib(parse_number<std::uint64_t>(between(text, key, "kB")).value_or(0));
}

}  // namespace

std::optional<OomVictim> OomReportParser::feed(std::string_view record) {
    // "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;MESSAGE". Only the kernel can write priorities below 8.
    const auto header = split(record.substr(0, record.find(';')), ",");
    const std::string_view message = between(record, ";", "\n");
    if (header.empty() || parse_number<int>(header[0]).value_or(8) >= 8) return {};

    if (message.starts_with("oom-kill:constraint=")) {
        context_ = {.pid = parse_number<Pid>(between(from_last(message, ",pid="), "=", ",")).value_or(0),
                    .cgroup = std::string(between(message, ",task_memcg=", ",task=")),
                    .full_cgroup = std::string(between(message, ",oom_memcg=", ",task_memcg=")),
                    .bound_to_numa = message.starts_with("oom-kill:constraint=CONSTRAINT_MEMORY_POLICY") ||
                                     message.starts_with("oom-kill:constraint=CONSTRAINT_CPUSET")};
        return {};
    }
    const bool in_cgroup = message.starts_with("Memory cgroup out of memory: Killed process ");
    const auto pid = parse_number<Pid>(between(message, ": Killed process ", " "));
    if (!pid || !(in_cgroup || message.starts_with("Out of memory"))) return {};

    // The victim chose its own name, so the figures are read from the last place where they could start.
    const std::string_view figures = from_last(message, ") total-vm:");
    const std::string_view head = message.substr(0, message.size() - figures.size());
    const auto bracket = head.find('(', head.find(": Killed process "));
    OomVictim victim = context_.pid == *pid ? context_ : OomVictim{.pid = *pid};
    if (bracket != std::string_view::npos) victim.name = printable(head.substr(bracket + 1));
    victim.heap = size_after(figures, "anon-rss:");
    victim.shared = size_after(figures, "shmem-rss:");
    victim.node_wide = !in_cgroup;
    return victim;
}

Result<KernelLog> KernelLog::open() {
    Fd fd = JW_TRY(open_file("/dev/kmsg", O_RDONLY | O_NONBLOCK));
    return KernelLog(std::move(fd));
}

std::vector<OomVictim> KernelLog::read_victims() {
    std::vector<OomVictim> victims;
    std::array<char, 8192> record;  // NOLINT(*-member-init): read() fills it
    for (;;) {
        const ssize_t got = ::read(fd_.get(), record.data(), record.size());
        if (got < 0 && errno == EPIPE)
            continue;  // the log wrapped; the next read starts at its oldest record
        if (got <= 0) return victims;
        if (auto victim = parser_.feed({record.data(), static_cast<std::size_t>(got)}))
            victims.push_back(*victim);
    }
}

}  // namespace jw
