#pragma once
// A running job's directory, through which the daemon and the job's supervisor meet. Either can outlive the
// other, so all that they share is here:
//
//   plan     how to start the job
//   script   a copy of it, which only its owner can read
//   control  a FIFO of commands to the supervisor; it has a reader exactly while the supervisor lives
//   root     the supervisor's identity, written before it is told to start: no root, and the job never ran
//   outcome  how the job ended, written once its last process is gone

#include <optional>
#include <string>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/os/files.hpp"

namespace jw {

struct Plan {
    Owner owner{};
    std::vector<std::string> interpreter{};
    std::vector<std::string> arguments{};
    std::vector<std::string> environment{};
    std::string directory{};
    std::string output{};
    std::string error{};
    unsigned umask = 022;
    std::int64_t open_files = 1024;  // the soft limit
    CpuSet affinity{};               // empty: as the daemon's
    std::vector<std::string> cgroups{};
    Duration grace{};  // between TERM and KILL for what the script leaves behind
    std::string input{};
    bool append = false;
    std::string scratch{};    // a directory to make, and to remove
    std::string host_file{};  // a path in it, and its text
    std::string hosts{};
    CpuSet memory_nodes{};  // the NUMA nodes to bind it to, if any
};

struct Outcome {
    Exit exit{};
    Instant script_ended{};
    Instant ended{};
    WallTime ended_wall{};
    Duration cpu_time{};  // these four are the kernel's totals for all the job's processes
    Bytes largest_process{};
    Bytes read{};
    Bytes written{};
};

class Spool {
public:
    static Result<Spool> create(const std::string& path, const Plan& plan, std::string_view script);
    static Result<Spool> open(const std::string& path);

    [[nodiscard]] const std::string& path() const { return directory_.path(); }
    [[nodiscard]] std::string script_path() const { return path() + "/script"; }
    [[nodiscard]] Result<Plan> plan() const;

    /// The supervisor's end of the FIFO.
    [[nodiscard]] Result<Fd> listen() const;

    /// The daemon's end. It fails with ENXIO if there is no supervisor, and polls as an error once it has
    /// gone.
    [[nodiscard]] Result<Fd> connect() const;

    Result<> set_root(ProcessId supervisor) const;
    [[nodiscard]] std::optional<ProcessId> root() const;

    Result<> set_outcome(const Outcome& outcome) const;
    [[nodiscard]] std::optional<Outcome> outcome() const;

    void remove() const;

private:
    explicit Spool(Directory directory) : directory_(std::move(directory)) {}

    Directory directory_;
};

/// The lines of the FIFO. The first two are harmless when repeated.
namespace command {
constexpr std::string_view start = "start";
constexpr std::string_view stop = "stop ";  // and the grace in milliseconds; before "start", it just leaves
constexpr std::string_view signal = "signal ";  // and its number and Recipients
}  // namespace command

/// The name that `agentctl run` takes inside a job, by which the supervisor knows whom to signal.
constexpr const char* step_name = "jobwarden-step";

}  // namespace jw
