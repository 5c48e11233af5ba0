#include "agent/ctl/step_cpus.hpp"

#include <thread>

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/os/files.hpp"
#include "agent/os/system.hpp"
#include "topology/discover.hpp"
#include "topology/tasks.hpp"

namespace jw {
namespace {

int number_in(const char* variable) {
    return std::max(parse_number<int>(environment_variable(variable).value_or("")).value_or(1), 1);
}

/// The job's part of the node. A job that is not bound has only a number of CPUs, so they are made up.
Result<Topology> own_part(const CpuSet& bound) {
    if (bound.empty()) return load_topology(fmt::format("core:{} pu:1", number_in("SLURM_CPUS_ON_NODE")));
    Topology topology = JW_TRY(discover_whole_machine());
    for (Topology::Core& core : topology.cores) core.cpus = core.cpus & bound;
    std::erase_if(topology.cores, [](const Topology::Core& core) { return core.cpus.empty(); });
    topology.cpus = topology.cpus & bound;
    return topology;
}

/// Steps share one file, in which byte N stands for CPU N. The kernel frees a lock however its step ends.
bool lock(const Fd& file, int byte, short type, int how = F_OFD_SETLK) {
    flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
    return ::fcntl(file.get(), how, &range) == 0;
}

std::vector<CpuSet> try_to_claim(const Fd& file, const Topology& topology, const TaskShape& shape) {
    constexpr int turn = CpuSet::limit;
    lock(file, turn, F_WRLCK, F_OFD_SETLKW);
    std::vector<int> free;
    std::ranges::copy_if(topology.cpus, std::back_inserter(free),
                         [&](int cpu) { return lock(file, cpu, F_WRLCK); });
    CpuSet unused(free);
    std::vector<CpuSet> tasks = lay_out(topology, unused, shape);
    for (const CpuSet& cpus : tasks) unused = unused - cpus;
    for (const int cpu : unused) lock(file, cpu, F_UNLCK);
    lock(file, turn, F_UNLCK);
    return tasks;
}

}  // namespace

Result<StepCpus> claim_cpus(const Wishes& wishes, bool overlap) {
    const CpuSet bound = CpuSet::parse(environment_variable("JOBWARDEN_CPUSET").value_or("")).value_or({});
    const Topology topology = JW_TRY(own_part(bound));
    const int asked = number_in("JOBWARDEN_CPUS");
    StepCpus step{wishes.ntasks.value_or(wishes.ntasks_per_node.value_or(number_in("SLURM_NTASKS")))};
    step.cpus_each = wishes.cpus_per_task.value_or(
        std::max(std::min(number_in("SLURM_CPUS_PER_TASK"), asked / step.tasks), 1));
    const long needed = long{step.tasks} * step.cpus_each;
    if (needed > topology.cpus.size()) {
        return fail("the step needs {}, but the job has {}", count_of(needed, "CPU"), topology.cpus.size())
            .with_hint("ask for more with the job's --ntasks and --cpus-per-task");
    }
    const TaskShape shape{
        step.tasks, step.cpus_each, std::ssize(topology.cores) >= std::max<long>(asked, needed),
        wishes.spread ||
            (environment_variable("SLURM_DISTRIBUTION") && !contains(wishes.given, "distribution"))};
    if (overlap) {
        step.of_task = lay_out(topology, topology.cpus, shape);
    } else {
        step.locks = JW_TRY(
            open_file(environment_variable("SLURM_TMPDIR").value_or("") + "/.steps", O_RDWR | O_CREAT));
        for (bool told = false; (step.of_task = try_to_claim(step.locks, topology, shape)).empty();
             std::this_thread::sleep_for(50ms)) {
            if (!std::exchange(told, true) && !wishes.quiet)
                warn("waiting for the job's other steps to free CPUs; --overlap shares them");
        }
    }
    if (bound.empty() && wishes.binding != Binding::automatic && wishes.binding != Binding::none)
        warn("--cpu-bind has no effect: this node does not bind jobs");
    for (CpuSet& cpus : step.of_task) {
        if (wishes.binding == Binding::cores) cpus = whole_cores_of(topology, cpus);
        if (wishes.binding == Binding::sockets) cpus = whole_sockets_of(topology, cpus);
        if (wishes.binding == Binding::none || bound.empty()) cpus = bound;
    }
    return step;
}

}  // namespace jw
