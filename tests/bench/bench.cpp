// What watching and recording cost, each beside a peer in the same run.

#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "agent/measure/ledger.hpp"
#include "agent/os/files.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/system.hpp"
#include "agent/proc/process.hpp"
#include "agent/sensor/sensor.hpp"
#include "agent/store/recording.hpp"

namespace jw {
namespace {

Duration cpu_time() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/// Jobs of one process each, which end with this object.
class Jobs {
public:
    Jobs() = default;
    Jobs(const Jobs&) = delete;
    Jobs& operator=(const Jobs&) = delete;
    ~Jobs() {
        for (const ProcessId job : all) send_signal(job, SIGKILL);
        for (const ProcessId job : all) ::waitpid(job.pid, nullptr, 0);
    }

    Result<> start(std::vector<std::string> arguments) {
        arguments.insert(arguments.begin(), JW_TRY(sibling_program("workload")));
        const Pipe output = JW_TRY(make_pipe());
        const Pid pid = JW_TRY(spawn({.arguments = arguments, .descriptors = {-1, output.write.get()}}));
        all.push_back(read_stat(pid).value_or(ProcessStat{}).id);
        char ready = 0;
        return ::read(output.read.get(), &ready, 1) == 1 ? Result<>{} : fail("a workload did not start");
    }

    std::vector<ProcessId> all;
};

/// Runs `ticks` ticks, and hands each job's sample to `take`. Returns the CPU time of one.
Result<Duration> watch(Sensor& sensor, const Jobs& jobs, int ticks, Duration interval,
                       const std::function<void(JobKey, const Sample&)>& take) {
    Ledger ledger;
    Sweep sweep;
    std::map<JobKey, Footing> footings;
    for (const ProcessId process : jobs.all) {
        const JobKey key{footings.size() + 1};
        JW_TRY(sensor.follow(key, process, Sensor::Role::member));
        ledger.open(key, now(), true);
        footings[key] = {1, JW_TRY(online_cpus())};
    }
    Duration spent{};
    for (int tick = -1; tick < ticks; ++tick, std::this_thread::sleep_for(interval)) {
        const Duration before = cpu_time();
        JW_TRY(sensor.sweep(sweep));
        const auto loads = ledger.settle(sweep, footings, 1min);
        if (tick < 0) continue;
        spent += cpu_time() - before;
        for (const auto& [key, load] : loads) take(key, load.sample);
    }
    return spent / ticks;
}

Result<> bench_sensors(Sensor& ebpf) {
    Jobs jobs;
    for (int job = 0; job < 200; ++job) JW_TRY(jobs.start({"idle", "49"}));
    const auto procfs = JW_TRY(open_procfs_sensor());
    const Duration fast = JW_TRY(watch(ebpf, jobs, 20, 200ms, [](JobKey, const Sample&) {}));
    const Duration slow = JW_TRY(watch(*procfs, jobs, 20, 200ms, [](JobKey, const Sample&) {}));
    fmt::print(
        "Sweep and accounting of 200 jobs with 10,000 threads, CPU time\n  eBPF    {:6.1f} ms\n  procfs  "
        "{:6.1f} ms, {:.0f} times as much\n",
        ratio(fast, 1ms), ratio(slow, 1ms), ratio(slow, fast));
    return {};
}

Result<> bench_recorder(Sensor& ebpf) {
    Jobs jobs;
    JW_TRY(jobs.start({"spin", "16"}));
    JW_TRY(jobs.start({"sleepers", "100", "50", "1"}));
    JW_TRY(jobs.start({"heap", "10"}));
    std::map<JobKey, Clip> clips;
    JW_TRY(watch(ebpf, jobs, 300, 100ms,
                 [&](JobKey key, const Sample& sample) { clips[key].samples.push_back(sample); }));

    const std::string path =
        std::filesystem::temp_directory_path() / fmt::format("jobwarden-bench-{}.db", ::getpid());
    Recording recording = JW_TRY(Recording::open(path, Database::Access::write));
    for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(path + suffix);
    double samples = 0;
    for (int copy = 0; copy < 500; ++copy) {
        for (const auto& [key, clip] : clips) {
            JW_TRY(recording.append(clip, wall_now()));
            samples += static_cast<double>(clip.samples.size());
        }
    }
    const double each = JW_TRY(recording.size()).real() / samples;
    fmt::print(
        "Flight recorder, on a spinning, a waking and an idle job\n  {:.1f} bytes a sample on disk, {:.0f} "
        "times less than in memory; {} a job and day at a 1 s tick\n",
        each, sizeof(Sample) / each, format_size(Bytes{86400} * each));
    return {};
}

Result<> run() {
    const auto ebpf = JW_TRY(open_ebpf_sensor({}));
    JW_TRY(bench_sensors(*ebpf));
    return bench_recorder(*ebpf);
}

}  // namespace
}  // namespace jw

int main() {
    const auto outcome = jw::run();
    if (!outcome) fmt::print(stderr, "bench: {}\n", outcome.error().message());
    return outcome ? 0 : 1;
}
