#pragma once
// What is kept to explain a job. All text in here has been through printable().

#include <optional>
#include <string>
#include <vector>

#include "agent/model/sample.hpp"
#include "agent/model/terms.hpp"

namespace jw {

/// A rung of the ladder that was reached.
struct Step {
    Rung rung = Rung::warn;
    Reason reason = Reason::none;
    Duration at{};          // since the job started
    bool observed = false;  // only recorded: the policy's action is "observe"
};

/// The threaded runtime behind a process's busy threads, and how to size it.
struct RuntimeMatch {
    std::string name{};
    bool certain = false;            // the busy threads are its own; otherwise it is merely loaded
    std::vector<std::string> fix{};  // lines to paste, with {n} for the number of threads
    std::string note{};
    std::string variable{};        // the one that sizes it now, if any is set
    std::optional<int> current{};  // and its value
};

/// The busy processes of one name.
struct Culprit {
    std::string name{};
    Pid pid = 0;        // the busiest of them
    int processes = 0;  // busy at one time
    int threads = 0;    // busy at one time, in all of them
    bool short_lived = false;
    std::optional<RuntimeMatch> runtime{};  // of the threads inside each process
    std::optional<RuntimeMatch> pool{};     // of the processes themselves
};

/// Means over the window in which a finding about CPUs was made.
struct CpuEvidence {
    Duration since{};  // after the job's start
    Duration lasted{};
    double use = 0;
    std::optional<double> demand{};
    std::optional<double> busy{};
    int busy_cpus = 0;
};

/// Someone else who ran on a job's CPUs.
struct Crowder {
    std::string who{};  // "job 7 (alice)", "process gzip (pid 812, root)"
    double use = 0;
};

struct MemoryHolder {
    std::string name{};  // of a process, or the path of a file in tmpfs
    Pid pid = 0;
    Bytes size{};
};

/// What the memory was when the job neared or passed its limit.
struct MemoryEvidence {
    MemoryUse use{};
    std::vector<MemoryHolder> processes{};
    std::vector<MemoryHolder> files{};
};

/// Whose memory ran out.
enum class OomScope {
    job,
    node,  // or a cgroup above the job's
};
constexpr auto names(OomScope /*tag*/) {
    return std::array{"job", "node"};
}

/// The kernel's out-of-memory kills in a job.
struct OomRecord {
    OomScope scope = OomScope::job;
    int kills = 0;
    std::vector<MemoryHolder> victims{};  // those that could be named
    bool at_inner_limit = false;          // the limit was of a cgroup inside the job's, such as a step's
    bool bound_to_numa = false;           // the rest of the node may have had memory
};

/// Who sent a signal.
struct Sender {
    Pid pid = 0;
    Uid uid = 0;
    std::string name{};
    std::string user{};
    bool in_job = false;
};

/// A signal that a program brings on itself by a fault.
bool is_crash(int signal);

/// A process of the job that was ended by a signal.
struct Death {
    Pid pid = 0;
    std::string name{};
    int signal = 0;
    Duration at{};
    std::optional<Sender> sender{};
    bool from_kernel = false;  // a fault or a resource limit

    /// The job's own doing and no fault, like the end of `yes | head` or of a command under `timeout`.
    [[nodiscard]] bool is_routine() const;
};

/// A signal that we sent because a user asked for it.
struct PassedOn {
    int signal = 0;
    Duration at{};
    std::string by{};  // empty: the job's own --signal
};

struct Evidence {
    std::optional<CpuEvidence> oversubscription{};
    std::vector<Culprit> culprits{};
    std::optional<CpuEvidence> starvation{};
    std::vector<Crowder> crowders{};
    std::optional<CpuEvidence> bad_binding{};
    std::optional<MemoryEvidence> memory{};
    std::optional<OomRecord> oom{};
    std::optional<Bytes> io_per_second{};
    std::vector<Death> deaths{};
    std::optional<PassedOn> passed_on{};  // the last
    bool saw_every_death = false;         // eBPF watched the job from start to end, and lost nothing
};

}  // namespace jw
