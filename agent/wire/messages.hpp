#pragma once
// What passes over the daemon's socket: one call and one reply a connection, each a line of JSON.

#include <optional>
#include <string>
#include <vector>

#include "agent/model/scheduling.hpp"
#include "agent/model/status.hpp"
#include "topology/topology.hpp"

namespace jw {

constexpr int protocol_version = 1;
constexpr std::size_t largest_message = 16U << 20U;

enum class Op {
    submit,
    cancel,
    wait,
    job,
    jobs,
    status,
    topology,
    flush_recorder,
    logins,
    hold,
    release,
    requeue,
    force,
    signal,
    drain,
    resume,
    pending,
    shares
};
constexpr auto names(Op /*tag*/) {
    return std::array{"submit",   "cancel",         "wait",   "job",    "jobs",    "status",
                      "topology", "flush_recorder", "logins", "hold",   "release", "requeue",
                      "force",    "signal",         "drain",  "resume", "pending", "shares"};
}

struct Call {
    int version = protocol_version;
    Op op = Op::status;
    std::string id{};  // the job; for jobs, only that one and its tasks
    bool all = false;  // jobs: ended ones too
    JobKey after{};    // jobs: where the last page ended
    std::optional<Request> request{};
    std::optional<Launch> launch{};
    bool hold = false;       // submit
    bool test_only = false;  // submit
    std::optional<SignalOrder> signal{};
    std::string reason{};       // drain
    WallTime since{};           // jobs: none that ended before
    bool only_waiting = false;  // cancel: what has started by now is left alone
};

struct Reply {
    int version = protocol_version;
    std::optional<Error> error{};
    std::vector<std::string> warnings{};
    std::vector<JobSummary> jobs{};  // submit, cancel, wait: that job; jobs, topology: a list
    JobKey more_after{};             // jobs: there is another page
    std::optional<Job> job{};
    std::optional<NodeStatus> status{};
    std::optional<Topology> topology{};
    std::string recording{};  // flush_recorder: the file's path
    std::vector<LoginCase> logins{};
    std::string verdict_dir{};  // job: where other nodes' verdicts are
    std::vector<ShareStatus> shares{};
    std::optional<PriorityWeights> weights{};  // shares, pending
};

/// What a node publishes about a job in the shared directory.
struct VerdictFile {
    static constexpr int current_format = 1;

    int format = current_format;
    Job job{};
};

}  // namespace jw
