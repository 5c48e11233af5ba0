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
    const std::vector<Pid> tids = list_threads(pid);
    for (const Pid tid : tids) {
        const auto stat = parse_stat(read_about(pid, fmt::format("task/{}/stat", tid)));
        const auto times = read_schedstat(fmt::format("/proc/{}/task/{}", pid, tid));
        if (!stat || stat->exiting || !times) continue;
        threads.push_back({.job = job,
                           .pid = pid,
                           .tid = tid,
                           .uid = static_cast<Uid>(*uid),
                           .cpu = stat->cpu,
                           .blocked = stat->state == 'D',
                           .started = stat->started(),
                           .ran = times->first,
                           .waited = times->second,
                           .resident_heap = kib(keyed_number(status, "RssAnon:").value_or(0)),
                           .resident_shared = kib(keyed_number(status, "RssShmem:").value_or(0)),
                           .process_name = to_comm(process.name),
                           .process_threads = static_cast<int>(tids.size())});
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

    Result<> follow(JobKey job, ProcessId process, Role role) override {
        members_[process.pid] = {.id = process, .job = job, .role = role};
        return {};
    }

    Result<> sweep(Sweep& sweep) override {
        const Instant last_sweep = std::exchange(sweep.at, now());
        sweep.threads.clear();
        sweep.totals.clear();
        sweep.joined.clear();
        const std::vector<ProcessStat> processes = JW_TRY(list_processes());
        inherit(processes);
        std::unordered_map<Pid, Duration> times;
        for (const ProcessStat& process : processes) {
            const auto found = members_.find(process.id.pid);
            if (found != members_.end()) {
                // A root's totals count too: it waits for the job's orphans.
                Member& member = found->second;
                add_totals(process, sweep.totals[member.job]);
                const bool has_past =
                    !std::exchange(member.swept, true) && process.started() < last_sweep - clock_tick;
                if (has_past) add_totals(process, sweep.joined[member.job]);
                if (member.role == Role::member) add_threads(process, member.job, sweep.threads);
                continue;
            }
            // The threads of an outsider that has not run since the last sweep are not worth reading.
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
    struct Member {
        ProcessId id{};
        JobKey job{};
        Role role = Role::member;
        bool swept = false;
    };

    /// Forgets the members that are gone, and makes members of the others' children.
    void inherit(const std::vector<ProcessStat>& processes) {
        const ProcessTree tree(processes);
        std::erase_if(members_, [&](const auto& entry) { return tree.find(entry.second.id) == nullptr; });
        std::vector<Member> parents;
        parents.reserve(members_.size());
        for (const auto& [pid, member] : members_) parents.push_back(member);
        for (std::size_t next = 0; next < parents.size(); ++next) {
            for (const ProcessStat* child : tree.children(parents[next].id)) {
                const Member member{child->id, parents[next].job};
                if (members_.emplace(child->id.pid, member).second) parents.push_back(member);
            }
        }
    }

    std::unordered_map<Pid, Member> members_;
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
    sensor->limitations = {{Area::sensor,
                            "procfs sensor: the demand of threads that live for less than a tick is unknown, "
                            "and it cannot tell who sent a signal, or that a signal ended a script's child",
                            "set agent.sensor = \"auto\", then: sudo systemctl restart jobwarden"}};
    return sensor;
}

}  // namespace jw
