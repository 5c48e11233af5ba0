// What jobs feel of the daemon, and of each other.

#include <thread>

#include "agent/proc/process.hpp"
#include "tests/bench/bench.hpp"

namespace jw::test {
namespace {

constexpr int rounds = 9;

double rate_in(const std::string& output) {
    return std::stod(std::string(split(output, "\n").at(0)));
}

/// Rounds with no daemon alternate with rounds as a watched job, on the same CPU. The noise is how far the
/// rounds without it lie from their median.
void compare(const char* work, const std::string& workload) {
    const std::string command = fmt::format("taskset -c {} workload {}", *online_cpus()->begin(), workload);
    std::vector<double> alone;
    std::vector<double> watched;
    for (int round = 0; round < rounds; ++round) {
        alone.push_back(rate_in(run({"sh", "-c", command}).out));
        const Daemon daemon("agent.cgroups = 'off'\n");
        daemon.ctl({"wait", daemon.submit(command)});
        watched.push_back(rate_in(slurp(daemon.directory.path + "/out")));
    }
    const double usual = median(alone);
    const double slower = 100 * (1 - median(watched) / usual);
    for (double& rate : alone) rate = 100 * std::abs(rate / usual - 1);
    report(work,
           fmt::format("{:+.1f}% slower than {:.0f} a second; noise {:.1f}%", slower, usual, median(alone)),
           "under 3%", slower < 3);
}

/// The share of a CPU that a spinner gets is its speed.
double speed_of(Pid pid) {
    const Duration before = cpu_time_of(pid);
    const Instant began = now();
    std::this_thread::sleep_for(5s);
    return ratio(cpu_time_of(pid) - before, now() - began);
}

void bench_neighbour() {
    const Daemon daemon(
        "scheduler.bind = false\nscheduler.allocate = 'threads'\npolicy.threads.warn_after = "
        "'5s'\npolicy.threads.throttle_after = '10s'\n");
    daemon.submit("echo $$; exec workload spin 1");
    await("the innocent job", [&] { return slurp(daemon.directory.path + "/out").ends_with("ready\n"); });
    const auto innocent = static_cast<Pid>(rate_in(slurp(daemon.directory.path + "/out")));
    const double alone = speed_of(innocent);
    daemon.submit("exec workload spin 16", {"-c", std::to_string(online_cpus()->size() - 1)});
    const double before = speed_of(innocent) / alone;
    await("the throttle", [&] { return daemon.ctl({"jobs"}).find("throttled") != std::string::npos; });
    const double after = speed_of(innocent) / alone;
    report("an innocent job beside 16 threads on a cooperative node",
           fmt::format("{:.0f}% of its speed alone before the throttle, and {:.0f}% after", 100 * before,
                       100 * after),
           "95%", after >= 0.95);
}

}  // namespace

void bench_intrusion() {
    compare("a ping-pong over pipes, as a watched job", "pingpong 2");
    compare("a loop of fork and exit, as a watched job", "forks 2");
    bench_neighbour();
}

}  // namespace jw::test
