#include <unordered_map>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"
#include "agent/os/system.hpp"
#include "agent/proc/process.hpp"
#include "agent/sensor/sensor.hpp"

namespace jw {
namespace {

std::string read_about(Pid pid, std::string_view file) {
    return read_file(fmt::format("/proc/{}/{}", pid, file)).value_or("");
}

void add_threads(const ProcessStat& process, JobKey job, std::vector<ThreadReading>& threads) {
    const Pid pid = process.id.pid;
    const std::string status = read_about(pid, "status");
    const auto uid = keyed_number(status, "Uid:");
    if (!uid) return;
    for (const Pid tid : list_threads(pid)) {
        const auto stat = parse_stat(read_about(pid, fmt::format("task/{}/stat", tid)));
        const std::string schedstat = read_about(pid, fmt::format("task/{}/schedstat", tid));
        const auto times = split(schedstat, " ");
        if (!stat || stat->exiting || times.size() < 2) continue;
        threads.push_back({.job = job,
                           .pid = pid,
                           .tid = tid,
                           .uid = static_cast<Uid>(*uid),
                           .cpu = stat->cpu,
                           .runnable = stat->state == 'R',
                           .blocked = stat->state == 'D',
                           .started = stat->started(),
                           .ran = Duration(parse_number<long>(times[0]).value_or(0)),
                           .waited = Duration(parse_number<long>(times[1]).value_or(0)),
                           .resident_heap = kib(keyed_number(status, "RssAnon:").value_or(0)),
                           .resident_shared = kib(keyed_number(status, "RssShmem:").value_or(0)),
                           .process_name = to_comm(process.name)});
    }
}

/// A process's totals take in those of the children that it has waited for.
void add_totals(const ProcessStat& process, JobTotals& totals) {
    const std::string io = read_about(process.id.pid, "io");
    totals.ran += process.own_time + process.children_time;
    totals.read += {keyed_number(io, "read_bytes:").value_or(0)};
    totals.written += {keyed_number(io, "write_bytes:").value_or(0)};
}

class ProcfsSensor final : public Sensor {
public:
    [[nodiscard]] SensorKind kind() const override { return SensorKind::procfs; }

    Result<> follow(JobKey job, ProcessId root) override {
        roots_[job] = root;
        return {};
    }

    void forget(JobKey job) override { roots_.erase(job); }

    Result<> sweep(Sweep& sweep) override {
        sweep.at = now();
        sweep.threads.clear();
        sweep.totals.clear();
        const std::vector<ProcessStat> processes = JW_TRY(list_processes());
        const auto jobs = assign(processes, sweep.totals);
        std::unordered_map<Pid, Duration> times;
        for (const ProcessStat& process : processes) {
            const auto member = jobs.find(process.id.pid);
            if (member != jobs.end()) {
                add_threads(process, member->second, sweep.threads);
                add_totals(process, sweep.totals[member->second]);
                continue;
            }
            // Outsiders matter only as crowders, so the threads of those that did not run are not read.
            times[process.id.pid] = process.own_time;
            const auto before = outsider_times_.find(process.id.pid);
            if (before == outsider_times_.end() || before->second != process.own_time) {
                add_threads(process, JobKey::none, sweep.threads);
            }
        }
        outsider_times_ = std::move(times);
        return {};
    }

private:
    /// The job of each process. A root's totals count too: it waits for the job's orphans.
    std::unordered_map<Pid, JobKey> assign(const std::vector<ProcessStat>& processes,
                                           std::map<JobKey, JobTotals>& totals) const {
        const ProcessTree tree(processes);
        std::unordered_map<Pid, JobKey> jobs;
        for (const auto& [job, root] : roots_) {
            for (const ProcessStat* process : tree.descendants(root)) jobs[process->id.pid] = job;
            if (const ProcessStat* supervisor = tree.find(root)) add_totals(*supervisor, totals[job]);
        }
        return jobs;
    }

    std::map<JobKey, ProcessId> roots_;
    std::unordered_map<Pid, Duration> outsider_times_;
};

}  // namespace

Result<std::unique_ptr<Sensor>> open_procfs_sensor() {
    const auto schedstat = read_file("/proc/self/schedstat");
    if (!schedstat || trim(*schedstat) == "0 0 0") {
        return fail("this kernel does not report how long threads wait for a CPU")
            .with_hint("it needs CONFIG_SCHED_INFO, and before Linux 5.14 delay accounting or schedstats on");
    }
    std::unique_ptr<Sensor> sensor = std::make_unique<ProcfsSensor>();
    sensor->limitations = {
        "procfs sensor: the demand of threads that live for less than a tick is unknown",
        "procfs sensor: it cannot tell who sent a signal, or that a signal ended a script's child"};
    return sensor;
}

}  // namespace jw
