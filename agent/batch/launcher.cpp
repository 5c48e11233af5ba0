#include "agent/batch/launcher.hpp"

#include <filesystem>

#include "agent/base/text.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include "agent/cgroup/devices.hpp"
#include "agent/launch/fields.hpp"
#include "agent/launch/remote.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/system.hpp"
#include "agent/script/directives.hpp"
#include "agent/script/environment.hpp"
#include "agent/script/file_names.hpp"
#include "topology/placement.hpp"

namespace jw {
namespace {

std::string number(JobKey job) {
    return std::to_string(static_cast<std::uint64_t>(job));
}

std::string cgroup_name(JobKey job) {
    return "job-" + number(job);
}

/// The same for a state directory in every run, and another for a second daemon beside this one (FNV-1a).
std::string tree_name(const std::string& state_dir) {
    std::uint32_t hash = 2166136261U;
    for (const char c : state_dir) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
    return fmt::format("jobwarden-{:08x}", hash);
}

/// Each job makes a directory there, as its owner.
Result<> check_scratch_space(const std::string& path) {
    struct stat info{};
    struct statvfs space{};
    if (::stat(path.c_str(), &info) != 0 || ::statvfs(path.c_str(), &space) != 0)
        return errno_error("use scheduler.tmp_dir", path);
    const bool open =
        ::geteuid() != 0 ? ::access(path.c_str(), W_OK) == 0 : (info.st_mode & (S_IWOTH | S_IWGRP)) != 0;
    if (!S_ISDIR(info.st_mode) || !open || (space.f_flag & ST_RDONLY) != 0)
        return fail("users cannot write to scheduler.tmp_dir {}", path);
    const bool full =
        (space.f_blocks > 0 && space.f_bavail == 0) || (space.f_files > 0 && space.f_favail == 0);
    return full ? fail("scheduler.tmp_dir {} is full", path) : Result<>{};
}

std::vector<std::string> command_for(const Launch& launch) {
    std::vector<std::string> command = interpreter_of(launch.script, launch.shell);
    if (!launch.log_in) return command;
    // The C shells take -l only by itself, so sh logs in for them.
    const std::string shell =
        launch.shell.empty() || launch.shell.ends_with("csh") || launch.shell.ends_with("fish")
            ? "/bin/sh"
            : launch.shell;
    command.insert(command.begin(), {shell, "-l", "-c", R"(exec "$0" "$@")"});
    return command;
}

}  // namespace

std::vector<Limitation> obstacles_to_jobs(const SchedulerSettings& settings,
                                          const std::vector<Device>& devices) {
    std::vector<Limitation> found;
    if (const auto usable = check_scratch_space(settings.tmp_dir); !usable)
        found.push_back({Area::scheduler, "no job can start: " + usable.error().message(),
                         "set scheduler.tmp_dir to a local directory of mode 1777"});
    for (const Device& device : devices) {
        if (device.file.empty() || is_device_file(device.file)) continue;
        found.push_back({Area::scheduler,
                         fmt::format("{} is no device file, so {} cannot be kept from other jobs",
                                     printable(device.file), device.id()),
                         "load its driver, or correct its `files`, then restart jobwarden"});
    }
    return found;
}

std::string error_path(const Job& job, const Launch& launch) {
    return expand_file_pattern(launch.error.empty() ? launch.output : launch.error, job).value_or("");
}

Result<Launcher> Launcher::create(const Settings& settings, std::string helper, std::int64_t open_files,
                                  const std::vector<Device>& devices) {
    Launcher launcher(settings);
    launcher.helper_ = std::move(helper);
    launcher.remote_ = environment_variable("JOBWARDEN_LAUNCHER").value_or("");
    launcher.fronts_ = sibling_program("fronts").value_or("");
    launcher.open_files_ = open_files;
    launcher.boot_id_ = JW_TRY(boot_id());
    JW_TRY(make_directories(settings.agent.state_dir + "/spool", 0711));

    const bool has_files =
        std::ranges::any_of(devices, [](const Device& device) { return !device.file.empty(); });
    Result<std::unique_ptr<CgroupTree>> tree =
        fail("{}", settings.agent.cgroups == CgroupChoice::off ? "they are turned off" : "that takes root");
    if (settings.agent.cgroups != CgroupChoice::off && ::geteuid() == 0) {
        const auto hierarchies =
            find_hierarchies(launcher.remote_.empty() ? "" : JW_TRY(delegated_cgroups(launcher.remote_)));
        tree = hierarchies ? CgroupTree::create(*hierarchies, tree_name(settings.agent.state_dir), has_files)
                           : hierarchies.error();
    }
    if (tree) {
        launcher.cgroups_ = *std::move(tree);
        launcher.limitations_ = launcher.cgroups_->limitations();
    } else {
        launcher.limitations_ = {
            {Area::cgroups,
             fmt::format("no cgroups ({}): jobs are bound and throttled by affinity; memory is read from "
                         "/proc, which misses spikes between ticks and files in tmpfs",
                         tree.error().message()),
             "run the daemon as root, with agent.cgroups = \"auto\""}};
    }
    if (settings.scheduler.enabled != false)
        std::ranges::move(obstacles_to_jobs(settings.scheduler, devices),
                          std::back_inserter(launcher.limitations_));
    if (has_files && !launcher.hides_devices())
        launcher.limitations_.push_back({Area::cgroups,
                                         "no device cgroup: a job can open the devices of other jobs",
                                         "run the daemon as root, with the devices controller mounted"});
    return launcher;
}

std::string Launcher::cgroup_version() const {
    if (!cgroups_) return "none";
    return cgroups_->is_v2() ? "v2" : "v1";
}

std::string Launcher::spool_path(JobKey job) const {
    return settings_->agent.state_dir + "/spool/" + number(job);
}

void Launcher::allocate(Job& job, const Launch& launch, const Policy& policy) const {
    job.allocation.bound = settings_->scheduler.bind;
    // A hard limit is a kill, so the kernel gets one only if the policy goes that far.
    job.allocation.kernel_limits_memory =
        cgroups_ && cgroups_->has("memory") && job.request.memory && policy.memory.action == Rung::kill;
    job.custody = {.boot_id = boot_id_, .started = now()};
    if (cgroups_) job.custody->cgroups = cgroups_->paths_of(cgroup_name(job.key));
    const std::filesystem::path directory = launch.directory;
    job.paths.output =
        printable((directory / expand_file_pattern(launch.output, job).value_or("")).string(), 1024);
    job.paths.error = printable((directory / error_path(job, launch)).string(), 1024);
}

Result<Cgroup> Launcher::make_cgroup(const Job& job, const std::vector<Device>& devices) const {
    if (!cgroups_) return Cgroup();
    Cgroup cgroup = JW_TRY(cgroups_->make(cgroup_name(job.key)));
    if (job.allocation.bound && cgroup.has_cpuset()) JW_TRY(cgroup.set_cpus(job.allocation.cpuset));
    if (job.allocation.kernel_limits_memory) JW_TRY(cgroup.set_memory_limit(job.allocation.memory));
    std::vector<std::string> others;
    for (const Device& device : devices) {
        if (!device.file.empty() && !contains(job.allocation.devices, device.id()))
            others.push_back(device.file);
    }
    if (hides_devices()) JW_TRY(deny_devices(cgroup, others));
    return cgroup;
}

Plan Launcher::plan(const Job& job, const Launch& launch, const Policy& policy,
                    const Inventory& inventory) const {
    const Allocation& allocation = job.allocation;
    // With a name that cannot be guessed, nobody can take it first.
    const Surroundings around{
        .scratch = fmt::format("{}/job-{}-{}", settings_->scheduler.tmp_dir, job.id, random_word()),
        .fronts = fronts_,

        .devices = inventory.devices(),
        .hides_devices = hides_devices(),
        .has_cpuset = allocation.bound && cgroups_ && cgroups_->has("cpuset")};
    return {.owner = job.owner,
            .interpreter = command_for(launch),
            .arguments = launch.arguments,
            .environment = job_environment(job, launch, *settings_, around),
            .directory = launch.directory,
            .output = expand_file_pattern(launch.output, job).value_or(""),
            .error = error_path(job, launch),
            .umask = launch.umask,
            .open_files = open_files_,
            .affinity = allocation.bound ? allocation.cpuset : CpuSet(),
            .cgroups = job.custody.value_or(Custody{}).cgroups,
            .grace = policy.kill_grace,
            .input = expand_file_pattern(launch.input, job).value_or(""),
            .append = launch.append || job.queued.restarts > 0,
            .scratch = around.scratch,
            .host_file = fmt::format("{}/{}", around.scratch, host_file_name),
            .hosts = host_file(job),
            .memory_nodes = job.request.bind_memory && allocation.bound
                                ? CpuSet(numa_nodes_of(inventory.topology(), allocation.cpuset))
                                : CpuSet()};
}

Result<Supervised> Launcher::launch(const Job& job, const Launch& launch, const Policy& policy,
                                    const Inventory& inventory) const {
    JW_TRY(check_scratch_space(settings_->scheduler.tmp_dir));
    Spool spool =
        JW_TRY(Spool::create(spool_path(job.key), plan(job, launch, policy, inventory), launch.script));
    Cgroup cgroup = JW_TRY(make_cgroup(job, inventory.devices()));
    // With a reader of our own, the FIFO opens even if the supervisor has died already.
    const Fd reader = JW_TRY(spool.listen());
    Fd control = JW_TRY(spool.connect());
    JW_TRY(remote_.empty() ? start_supervisor(helper_, spool) : start_supervisor_through(remote_, spool));
    const ProcessId supervisor = spool.root().value_or(ProcessId{});
    return Supervised{std::move(spool), std::move(control), Enclosure(std::move(cgroup), {supervisor})};
}

Result<std::optional<Supervised>> Launcher::find(const Job& job) const {
    const Custody custody = job.custody.value_or(Custody{});
    auto spool = Spool::open(spool_path(job.key));
    if (has_rebooted_since(job)) {
        if (!spool || !spool->outcome()) return fail("the node restarted while it ran");
        return std::optional(Supervised{*std::move(spool), {}, {}});
    }
    // Usage is only stored for a job that did start, so then a missing spool was removed by someone.
    if (!spool && job.run_time > 0s) return spool.error();
    if (!spool) return {};
    Fd control = spool->connect().value_or({});
    const auto root = spool->root();
    if (root)
        return std::optional(Supervised{*std::move(spool), std::move(control),
                                        Enclosure(Cgroup::open(custody.cgroups), {*root})});
    best_effort(write_all(control.get(), "", fmt::format("{}0\n", command::stop)));
    return {};
}

void Launcher::restore_cpus(const Job& job, const Cgroup& cgroup, const CpuSet& online) const {
    if (!cgroups_ || cgroups_->is_v2() || !cgroups_->refill_cpusets()) return;
    best_effort(cgroup.restore_cpus(
        job.allocation.bound ? job.allocation.cpuset & online
                             : CpuSet::parse(cgroup.read("../cpuset.cpus").value_or("")).value_or({})));
}

std::optional<std::pair<Job, Launch>> Launcher::salvage(JobKey key) const {
    const auto spool = Spool::open(spool_path(key));
    const auto root = spool && spool->connect() ? spool->root() : std::nullopt;
    const auto plan = root ? spool->plan().maybe() : std::nullopt;
    if (!plan) return std::nullopt;
    const Environment variables(plan->environment);
    const Instant started = ProcessStat{.id = *root}.started();
    Job job{.key = key,
            .id = printable(variables.get("JOBWARDEN_JOB_ID").value_or("")),
            .owner = plan->owner,
            .request = {.name = printable(variables.get("SLURM_JOB_NAME").value_or(""))},
            .state = JobState::running,
            .submitted = wall_now() - (now() - started),
            .allocation = {.cpuset = plan->affinity, .bound = !plan->affinity.empty()},
            .custody = Custody{.boot_id = boot_id_, .started = started, .cgroups = plan->cgroups}};
    job.started = job.submitted;
    job.owner.name = printable(variables.get("SLURM_JOB_USER").value_or(std::to_string(job.owner.uid)));
    return std::pair{std::move(job),
                     Launch{.directory = plan->directory, .output = replace_all(plan->error, "%", "%%")}};
}

std::vector<JobKey> Launcher::spooled() const {
    std::vector<JobKey> keys;
    const auto spools = Directory::open(settings_->agent.state_dir + "/spool");
    if (!spools) return keys;
    for (const std::string& name : spools->list().value_or({})) {
        if (const auto key = parse_number<std::uint64_t>(name)) keys.push_back(JobKey{*key});
    }
    return keys;
}

/// The spool goes last: while it is there, a later daemon knows that there may be a cgroup to remove.
void Launcher::clean_up(JobKey job) const {
    const auto spool = Spool::open(spool_path(job));
    if (!spool) return;
    const Plan plan = spool->plan().value_or({});
    if (!Cgroup::open(plan.cgroups).remove()) return;
    if (spool->root() && !spool->outcome()) {
        const auto order = memory_file(Fields().add(plan.owner).add("scratch", plan.scratch).bytes());
        if (order) best_effort(spawn({.arguments = {helper_, "scrub"}, .descriptors = {order->get()}}));
    }
    // A daemon that was started elsewhere had a tree of its own, which goes with its last job.
    for (const std::string& path : plan.cgroups) {
        if (!cgroups_ || !contains(cgroups_->paths_of(cgroup_name(job)), path))
            ::rmdir(path.substr(0, path.rfind('/')).c_str());
    }
    spool->remove();
}

}  // namespace jw
