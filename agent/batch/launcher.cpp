#include "agent/batch/launcher.hpp"

#include "agent/base/text.hpp"

#include "agent/launch/remote.hpp"
#include "agent/os/system.hpp"
#include "agent/sched/request.hpp"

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

}  // namespace

std::string error_path(const Job& job, const Launch& launch) {
    return expand_file_pattern(launch.error.empty() ? launch.output : launch.error, job).value_or("");
}

Result<Launcher> Launcher::create(const Settings& settings, std::string helper, std::int64_t open_files) {
    Launcher launcher(settings);
    launcher.helper_ = std::move(helper);
    launcher.remote_ = environment_variable("JOBWARDEN_LAUNCHER").value_or("");
    launcher.open_files_ = open_files;
    launcher.boot_id_ = JW_TRY(boot_id());
    JW_TRY(make_directories(settings.agent.state_dir + "/spool", 0711));

    Result<std::unique_ptr<CgroupTree>> tree =
        fail("{}", settings.agent.cgroups == CgroupChoice::off ? "they are turned off" : "that takes root");
    if (settings.agent.cgroups != CgroupChoice::off && ::geteuid() == 0) {
        const auto hierarchies =
            find_hierarchies(launcher.remote_.empty() ? "" : JW_TRY(delegated_cgroups(launcher.remote_)));
        tree = hierarchies ? CgroupTree::create(*hierarchies, tree_name(settings.agent.state_dir))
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
    return launcher;
}

std::string Launcher::cgroup_version() const {
    if (!cgroups_) return "none";
    return cgroups_->is_v2() ? "v2" : "v1";
}

std::string Launcher::spool_path(JobKey job) const {
    return settings_->agent.state_dir + "/spool/" + number(job);
}

void Launcher::allocate(Job& job, const CpuSet& cpuset, const Policy& policy) const {
    // A hard limit is a kill, so the kernel gets one only if the policy goes that far.
    const bool hard_limit =
        cgroups_ && cgroups_->has("memory") && job.request.memory && policy.memory.action == Rung::kill;
    job.allocation = {cpuset.size(), cpuset, settings_->scheduler.bind, job.request.memory, hard_limit};
    job.custody = {.boot_id = boot_id_, .started = now()};
    if (cgroups_) job.custody->cgroups = cgroups_->paths_of(cgroup_name(job.key));
}

Result<Cgroup> Launcher::make_cgroup(const Job& job) const {
    if (!cgroups_) return Cgroup();
    Cgroup cgroup = JW_TRY(cgroups_->make(cgroup_name(job.key)));
    if (job.allocation.bound && cgroup.has_cpuset()) JW_TRY(cgroup.set_cpus(job.allocation.cpuset));
    if (job.allocation.kernel_limits_memory) JW_TRY(cgroup.set_memory_limit(job.allocation.memory));
    return cgroup;
}

Result<Supervised> Launcher::launch(const Job& job, const Launch& launch, const Policy& policy) const {
    const Plan plan{.owner = job.owner,
                    .interpreter = interpreter_of(launch.script),
                    .arguments = launch.arguments,
                    .environment = job_environment(job, launch, *settings_),
                    .directory = launch.directory,
                    .output = expand_file_pattern(launch.output, job).value_or(""),
                    .error = error_path(job, launch),
                    .umask = launch.umask,
                    .open_files = open_files_,
                    .affinity = job.allocation.bound ? job.allocation.cpuset : CpuSet(),
                    .cgroups = job.custody.value_or(Custody{}).cgroups,
                    .grace = policy.kill_grace};
    Spool spool = JW_TRY(Spool::create(spool_path(job.key), plan, launch.script));
    Cgroup cgroup = JW_TRY(make_cgroup(job));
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
    if (custody.boot_id != boot_id_) {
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
    if (!cgroups_ || cgroups_->is_v2() || !cgroups_->refill_cpusets(cgroup_name(job.key))) return;
    if (job.allocation.bound) best_effort(cgroup.set_cpus(job.allocation.cpuset & online));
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
    // A daemon that was started elsewhere had a tree of its own, which goes with its last job.
    for (const std::string& path : plan.cgroups) {
        if (!cgroups_ || !contains(cgroups_->paths_of(cgroup_name(job)), path))
            ::rmdir(path.substr(0, path.rfind('/')).c_str());
    }
    spool->remove();
}

}  // namespace jw
