#include "agent/script/environment.hpp"

#include <algorithm>

#include "agent/base/indices.hpp"
#include "agent/base/text.hpp"

namespace jw {
namespace {

bool sets(const std::string& entry, std::string_view name) {
    return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

/// The CPUs that the user counts: with one thread a core, fewer than the job holds.
int slots_of(const Job& job) {
    const Request& request = job.request;
    const int named = std::max(request.tasks, 1) * std::max(request.cpus_per_task, 1);
    return request.one_thread_a_core && !request.exclusive ? std::min(named, request.cpus) : request.cpus;
}

int threads_of_a_task(const Job& job) {
    return job.request.cpus_per_task > 0 ? job.request.cpus_per_task
                                         : std::max(slots_of(job) / std::max(job.request.tasks, 1), 1);
}

void add_slurm(Environment& to, const Job& job, const Launch& launch) {
    const Request& request = job.request;
    const auto set_all = [&](std::initializer_list<const char*> names, const auto& value) {
        for (const char* name : names) to.set(fmt::format("SLURM_{}", name), value);
    };
    set_all({"JOB_ID", "JOBID"}, job.number());
    set_all({"JOB_NAME"}, request.name);
    set_all({"JOB_USER"}, job.owner.name);
    set_all({"JOB_UID"}, long{job.owner.uid});
    set_all({"JOB_GID"}, long{job.owner.gid});
    set_all({"JOB_PARTITION"}, request.partition);
    set_all({"JOB_NODELIST", "NODELIST", "SUBMIT_HOST", "CLUSTER_NAME"}, job.node);
    to.set("SLURMD_NODENAME", job.node);
    set_all({"JOB_NUM_NODES", "NNODES"}, 1L);
    set_all({"NODEID", "PROCID", "LOCALID"}, 0L);
    set_all({"SUBMIT_DIR"}, launch.submit_directory);
    set_all({"CPUS_ON_NODE", "JOB_CPUS_PER_NODE"}, long{job.allocation.cpus});
    set_all({"TASKS_PER_NODE"},
            long{request.tasks > 0 ? request.tasks
                                   : std::max(slots_of(job) / std::max(request.cpus_per_task, 1), 1)});
    if (request.tasks > 0) set_all({"NTASKS", "NPROCS", "NTASKS_PER_NODE"}, long{request.tasks});
    // Slurm sets this only on request, and `OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK` then means every CPU of the
    // node.
    set_all({"CPUS_PER_TASK"}, long{threads_of_a_task(job)});
    if (request.memory && !request.memory_per_cpu)
        set_all({"MEM_PER_NODE"}, static_cast<long>(request.memory->count >> 20U));
    if (request.memory_per_cpu)
        set_all({"MEM_PER_CPU"}, static_cast<long>(request.memory_per_cpu->count >> 20U));
    if (!request.qos.empty()) set_all({"JOB_QOS"}, request.qos);
    if (!request.account.empty()) set_all({"JOB_ACCOUNT"}, request.account);
    if (job.queued.restarts > 0) set_all({"RESTART_COUNT"}, long{job.queued.restarts});
    if (request.spread) set_all({"DISTRIBUTION"}, "block:cyclic");
    if (request.time_limit && job.started)
        set_all({"JOB_END_TIME"}, long{(*job.started + *request.time_limit).time_since_epoch() / 1s});
    const Indices tasks = Indices::parse(request.array).value_or({});
    if (!job.task || tasks.empty()) return;
    set_all({"ARRAY_JOB_ID"}, job.array_id());
    set_all({"ARRAY_TASK_ID"}, long{job.task->task});
    set_all({"ARRAY_TASK_COUNT"}, tasks.size());
    set_all({"ARRAY_TASK_MIN"}, long{tasks.front()});
    set_all({"ARRAY_TASK_MAX"}, long{tasks.back()});
    set_all({"ARRAY_TASK_STEP"}, long{tasks.step()});
}

void add_lsf(Environment& to, const Job& job, const Launch& launch, const std::string& hosts) {
    const int slots = std::max(job.request.tasks, 1);
    const Indices tasks = Indices::parse(job.request.array).value_or({});
    to.set("LSB_JOBID", job.array_id());
    to.set("LSB_JOBINDEX", job.task ? job.task->task : 0);
    if (!tasks.empty()) to.set("LSB_JOBINDEX_END", tasks.back());
    if (!tasks.empty()) to.set("LSB_JOBINDEX_STEP", tasks.step());
    to.set("LSB_JOBNAME",
           job.task ? fmt::format("{}[{}]", job.request.name, job.task->task) : job.request.name);
    to.set("LSB_QUEUE", job.request.partition);
    to.set("LSB_DJOB_NUMPROC", slots);
    to.set("LSB_MAX_NUM_PROCESSORS", slots);
    to.set("LSB_HOSTS", trim(replace_all(host_file(job), "\n", " ")));
    to.set("LSB_MCPU_HOSTS", fmt::format("{} {}", job.node, slots));
    to.set("LSB_DJOB_HOSTFILE", hosts);
    to.set("LS_SUBCWD", launch.submit_directory);
}

void add_pbs(Environment& to, const Job& job, const Launch& launch, const std::string& hosts,
             const std::string& scratch) {
    to.set("PBS_JOBID", job.id);
    to.set("PBS_JOBNAME", job.request.name);
    to.set("PBS_ENVIRONMENT", "PBS_BATCH");
    to.set("PBS_QUEUE", job.request.partition);
    to.set("PBS_O_QUEUE", job.request.partition);
    to.set("PBS_O_HOST", job.node);
    to.set("PBS_O_WORKDIR", launch.submit_directory);
    to.set("PBS_NODEFILE", hosts);
    to.set("PBS_JOBFS", scratch);
    to.set("PBS_NUM_NODES", 1);
    for (const char* name : {"PBS_NP", "PBS_NUM_PPN", "PBS_NCPUS", "NCPUS"}) to.set(name, slots_of(job));
    for (const char* name : {"PBS_ARRAYID", "PBS_ARRAY_INDEX"}) {
        if (job.task) to.set(name, job.task->task);
    }
}

/// Each kind of device has a variable, which is empty for a job that has none of them.
void add_devices(Environment& to, const Job& job, const Surroundings& around) {
    for (const Device& kind : around.devices) {
        if (kind.index != 0) continue;
        std::vector<std::string> on_node;
        std::vector<std::string> visible;
        std::vector<std::string> files;
        int reachable = 0;
        for (const Device& device : around.devices) {
            if (device.name != kind.name) continue;
            // GPU drivers number only the cards that a process can open.
            const bool own = contains(job.allocation.devices, device.id());
            const bool of_a_driver =
                device.file.starts_with("/dev/nvidia") || device.file.starts_with("/dev/dri/");
            if (own) on_node.push_back(std::to_string(device.index));
            if (own) visible.push_back(std::to_string(reachable));
            if (own && !device.file.empty()) files.push_back(device.file);
            if (own || !around.hides_devices || !of_a_driver) ++reachable;
        }
        const std::string name = upper_case(replace_all(kind.name, "-", "_"));
        to.set(fmt::format("JOBWARDEN_{}_DEVICES", name), join(on_node, ","));
        to.set(fmt::format("JOBWARDEN_{}_FILES", name), join(files, ","));
        if (kind.name == "mic") to.set("OFFLOAD_DEVICES", join(on_node, ","));
        if (kind.name != "gpu") continue;
        to.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        // AMD's runtime applies the first of these and then the second, which so counts within the first.
        const bool amd = kind.file.starts_with("/dev/dri/");
        to.set("ROCR_VISIBLE_DEVICES", join(visible, ","));
        for (std::size_t i = 0; amd && i < visible.size(); ++i) visible[i] = std::to_string(i);
        for (const char* variable : {"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"})
            to.set(variable, join(visible, ","));
        if (on_node.empty()) continue;
        to.set("SLURM_JOB_GPUS", join(on_node, ","));
        to.set("SLURM_GPUS_ON_NODE", std::ssize(on_node));
    }
}

/// Open MPI takes its ranks from SLURM_TASKS_PER_NODE. Left to itself, it would bind a hybrid job's two ranks
/// to one core each, and without a cpuset it would bind to CPUs that are not the job's.
void add_mpi(Environment& to, const Job& job, const Surroundings& around) {
    if (!around.has_cpuset) {
        to.preset("OMPI_MCA_hwloc_base_binding_policy", "none");
    } else if (threads_of_a_task(job) > 1) {
        to.preset("OMPI_MCA_rmaps_base_mapping_policy", "socket");
    }
}

}  // namespace

std::optional<std::string> Environment::get(std::string_view name) const {
    const auto found =
        std::ranges::find_if(entries_, [&](const std::string& entry) { return sets(entry, name); });
    return found == entries_.end() ? std::nullopt : std::optional(found->substr(name.size() + 1));
}

void Environment::unset(std::string_view name) {
    std::erase_if(entries_, [&](const std::string& entry) { return sets(entry, name); });
}

void Environment::set(std::string_view name, std::string_view value) {
    std::string entry = fmt::format("{}={}", name, value);
    unset(name);
    entries_.push_back(std::move(entry));
}

void Environment::preset(std::string_view name, std::string_view value) {
    if (get(name)) return;
    set(name, value);
    set("JOBWARDEN_PRESETS",
        trim(fmt::format("{} {}={}", get("JOBWARDEN_PRESETS").value_or(""), name, value)));
}

void Environment::drop_presets() {
    const std::string presets = get("JOBWARDEN_PRESETS").value_or("");
    std::vector<std::string_view> entries = split(presets, " ");
    std::ranges::sort(entries);
    std::erase_if(entries_, [&](const std::string& entry) {
        return std::ranges::binary_search(entries, std::string_view(entry));
    });
    unset("JOBWARDEN_PRESETS");
}

void Environment::resize_presets(int threads) {
    const std::string presets = get("JOBWARDEN_PRESETS").value_or("");
    const std::vector<std::string> before = entries_;
    drop_presets();
    for (const std::string_view entry : split(presets, " ")) {
        const std::string_view name = entry.substr(0, entry.find('='));
        const std::string value(entry.substr(std::min(name.size() + 1, entry.size())));
        if (contains(before, entry)) preset(name, parse_number<int>(value) ? std::to_string(threads) : value);
    }
}

void Environment::drop_job() {
    drop_presets();
    if (!get("JOBWARDEN_JOB_ID") && !get("SLURM_JOB_ID")) return;
    std::erase_if(entries_, [](const std::string& entry) {
        const bool of_a_job =
            entry.starts_with("SLURM_") || entry.starts_with("LSB_") || entry.starts_with("PBS_");
        return of_a_job && !sets(entry, "SLURM_CONF") && !entry.starts_with("PBS_O_");
    });
}

std::vector<std::string> job_environment(const Job& job, const Launch& launch, const Settings& settings,
                                         const Surroundings& around) {
    Environment to(launch.environment);
    to.drop_job();
    to.set("JOBWARDEN_JOB_ID", job.id);
    to.set("JOBWARDEN_CPUS", slots_of(job));
    to.set("JOBWARDEN_CPUSET", job.allocation.bound ? job.allocation.cpuset.str() : "");
    to.set("JOBWARDEN_SOCKET", settings.agent.socket);
    to.set("PWD", launch.directory);
    for (const char* name : {"TMPDIR", "SLURM_TMPDIR"}) to.set(name, around.scratch);
    // First, since a real scancel or srun would take our SLURM_JOB_ID for that of a job of its own.
    if (const auto path = to.get("PATH");
        path && !around.fronts.empty() && !path->starts_with(around.fronts + ":"))
        to.set("PATH", around.fronts + ":" + *path);

    const std::string hosts = fmt::format("{}/{}", around.scratch, host_file_name);
    add_slurm(to, job, launch);
    if (job.request.dialect == Dialect::lsf) add_lsf(to, job, launch, hosts);
    if (job.request.dialect == Dialect::pbs) add_pbs(to, job, launch, hosts, around.scratch);
    add_devices(to, job, around);
    add_mpi(to, job, around);
    if (!launch.preset_threads || !settings.scheduler.preset_threads) return to.entries();
    for (const Runtime& runtime : settings.runtimes) {
        for (const std::string& name : runtime.presets)
            to.preset(name, std::to_string(threads_of_a_task(job)));
    }
    return to.entries();
}

std::string host_file(const Job& job) {
    std::string lines;
    if (job.request.dialect != Dialect::lsf && job.request.dialect != Dialect::pbs) return lines;
    for (int slot = 0; slot < std::clamp(job.request.tasks, 1, CpuSet::limit); ++slot)
        lines += job.node + "\n";
    return lines;
}

}  // namespace jw
