#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "agent/model/readings.hpp"
#include "agent/os/fd.hpp"

namespace jw {

/// Picks the OOM killer's reports out of the kernel's log records.
class OomReportParser {
public:
    /// One record of /dev/kmsg. Yields a victim on the record that completes its report.
    std::optional<OomVictim> feed(std::string_view record);

private:
    OomVictim context_;  // from the "oom-kill:" line, which the kernel leaves out when kills come fast
};

/// The only witness that tells a node's OOM from a cgroup's on every kernel, and that remembers kills from
/// while the daemon was down. Reading it usually takes root.
class KernelLog {
public:
    static Result<KernelLog> open();

    /// The victims since the last call; on the first, all that the log still holds.
    std::vector<OomVictim> read_victims();

private:
    explicit KernelLog(Fd fd) : fd_(std::move(fd)) {}

    Fd fd_;
    OomReportParser parser_;
};

}  // namespace jw
