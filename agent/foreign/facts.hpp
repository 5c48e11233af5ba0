#pragma once
// What other schedulers say of their jobs. Their answers hold users' own text, which can imitate a field, so
// whatever is stated twice is taken as not stated.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/model/settings.hpp"
#include "topology/topology.hpp"

namespace jw {

struct JobFacts {
    std::string id{};  // as users write it, and as it is safe to cancel: ARRAY_TASK for a task of an array
    std::string name{};
    std::string partition{};
    std::optional<Owner> owner{};
    std::string nodes{};
    std::optional<Duration> time_limit{};
    std::string error_file{};
    bool script_here = false;  // its batch script runs on this node

    // On this node.
    int slots = 0;     // in the scheduler's unit, which may be a core; 0 is unknown
    CpuSet cpu_ids{};  // in Slurm's own numbering
    int tasks = 0;
    bool exclusive = false;  // it has the whole node, whatever its slots
    std::optional<Bytes> memory{};

    std::string state{};  // the scheduler's own word
    bool running = true;
    Reason ended_by = Reason::none;  // the scheduler ended it: time_limit, cancelled or memory_limit
    bool by_the_kernel = false;      // for memory; otherwise it was the scheduler's own check
    Exit exit{};
    Duration run_time{};
};

/// The answer about job `id`, as seen from `node`.
Result<JobFacts> parse_answer(AnswerFormat format, std::string_view answer, const std::string& id,
                              const std::string& node);

Result<JobFacts> parse_scontrol(std::string_view answer, const std::string& id, const std::string& node);
Result<JobFacts> parse_bjobs(std::string_view answer, const std::string& id, const std::string& node);
Result<JobFacts> parse_qstat(std::string_view answer, const std::string& id, const std::string& node);

/// The first line of `sacct -nPX -o` with these fields.
constexpr const char* sacct_fields =
    "JobID,State,ExitCode,ElapsedRaw,UID,User,NodeList,Partition,Timelimit,JobName";
Result<JobFacts> parse_sacct(std::string_view answer);

/// Whether a list such as "n[01-04,7],gpu1" names `host`.
bool hostlist_contains(std::string_view list, std::string_view host);

/// The same machine, whether or not either has its domain.
bool same_host(std::string_view a, std::string_view b);

/// `scontrol show node`.
struct SlurmNode {
    int slots = 0;  // sockets x cores x threads, as Slurm was told
    bool drained = false;
    std::string reason{};
};
Result<SlurmNode> parse_slurm_node(std::string_view answer);

/// `scontrol show config`: whether memory is a resource that Slurm hands out.
bool slurm_allocates_memory(std::string_view config);

/// The kernel's CPUs behind Slurm's ids, on a node that Slurm believes to have `slots`. Nothing if its
/// picture does not fit the machine.
std::optional<CpuSet> map_slurm_cpus(const CpuSet& ids, int slots, const Topology& machine);

/// Writes the scheduler's account of a job's end into its record, where our own evidence says nothing better.
void apply_ending(const JobFacts& facts, Job& job);

/// Nothing if it is unlimited, or no time at all.
std::optional<Duration> time_limit_of(std::string_view text);

}  // namespace jw
