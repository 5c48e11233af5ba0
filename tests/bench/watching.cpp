// The whole daemon's cost while it watches, beside process-exporter and beside its own procfs sensor.

#include <thread>

#include "tests/bench/bench.hpp"

namespace jw::test {
namespace {

constexpr const char* large_node =
    "scheduler.bind = false\nscheduler.topology = 'numa:1(memory=256GiB) core:200 pu:1'\n";
constexpr Duration scrape_every = 15s;

double scrape_ms(const std::string& url) {
    const Ran ran = run({"curl", "--silent", "--fail", "--noproxy", "*", "--compressed", "-o", "/dev/null",
                         "-w", "%{time_total}", url});
    if (ran.status != 0) throw std::runtime_error("cannot scrape " + url);
    return 1000 * std::stod(ran.out);
}

void fill(const Daemon& daemon, int jobs, const std::string& workload) {
    daemon.submit("exec workload " + workload, {"-a", fmt::format("1-{}", jobs), "--mem", "1G"});
    await("the jobs",
          [&] { return std::ranges::count(slurp(daemon.directory.path + "/out"), '\n') == jobs; });
    std::this_thread::sleep_for(3s);
}

/// Its CPU time for each second, and so each reading, with the scrapes of that time.
double ms_a_second(const Daemon& daemon, int scrapes) {
    const std::string url = daemon.metrics_url();
    const Duration before = cpu_time_of(daemon.pid());
    const Instant began = now();
    for (int scrape = 0; scrape < scrapes; ++scrape) {
        std::this_thread::sleep_for(scrape_every);
        scrape_ms(url);
    }
    return 1000 * ratio(cpu_time_of(daemon.pid()) - before, now() - began);
}

double process_exporter_ms(const std::string& directory) {
    const std::string log = directory + "/peer.log";
    const std::string script =
        "ip link set lo up && exec prometheus-process-exporter -procnames workload -web.listen-address "
        "127.0.0.1:9256";
    const Background peer({"unshare", "--net", "sh", "-c", script}, {}, log);
    const auto scrape = [&] {
        return run({"nsenter", "-n", "-t", std::to_string(peer.pid()), "curl", "--silent", "--fail",
                    "--noproxy", "*", "-o", "/dev/null", "127.0.0.1:9256/metrics"})
                   .status == 0;
    };
    await("process-exporter",
          [&] { return slurp(log).find("metrics from") != std::string::npos && scrape(); });
    const Duration before = cpu_time_of(peer.pid());
    for (int reading = 0; reading < 3; ++reading) scrape();
    return ratio(cpu_time_of(peer.pid()) - before, 3ms);
}

double watch_sleepers() {
    const Daemon daemon(large_node);
    fill(daemon, 200, "idle 49");
    const double ours = ms_a_second(daemon, 4);  // a minute, in which each job is stored once
    const Bytes memory = kib_in(daemon.pid(), "status", "VmRSS:");
    std::vector<double> scrapes(21);
    std::ranges::generate(scrapes, [url = daemon.metrics_url()] { return scrape_ms(url); });
    const double peer = process_exporter_ms(daemon.directory.path);
    report("watching 200 jobs with 10,000 sleeping threads", fmt::format("{:.2f}% of a core", ours / 10),
           "at most 1%", ours <= 10);
    report("a reading of those, beside process-exporter's",
           fmt::format("{:.1f} ms and {:.0f} ms: {:.0f} times less", ours, peer, peer / ours), "150 times",
           peer >= 150 * ours);
    report("the daemon's resident memory then", fmt::format("{:.1f} MB", memory.real() / 1e6),
           "at most 30 MB", memory.real() <= 30e6);
    report("a scrape of 200 jobs", fmt::format("{:.1f} ms", median(scrapes)), "under 20 ms",
           median(scrapes) < 20);
    return ours;
}

double watch(const std::string& settings, int jobs, const std::string& workload, int scrapes) {
    const Daemon daemon(large_node + settings);
    if (jobs > 0) fill(daemon, jobs, workload);
    return ms_a_second(daemon, scrapes);
}

}  // namespace

void bench_watching() {
    const double ebpf = watch_sleepers();
    const double procfs = watch("agent.sensor = 'procfs'\n", 200, "idle 49", 1);
    report("the same watching with the procfs sensor",
           fmt::format("{:.0f} ms: {:.0f} times as much", procfs, procfs / ebpf), "10 times",
           procfs >= 10 * ebpf);
    const double waking = watch("", 200, "dozing 49", 2);
    report("the same with eBPF, if every thread runs in every tick",
           fmt::format("{:.2f}% of a core", waking / 10), "at most 1%", waking <= 10);
    const double tenth = watch("", 20, "idle 49", 1);
    const double idle = watch("", 0, "", 2);
    const double fall = (ebpf - idle) / (tenth - idle);
    report("20 jobs with 1,000 sleeping threads",
           fmt::format("{:.2f}% of a core: {:.1f} times less above idle", tenth / 10, fall),
           "in step, taken as 7 times", fall >= 7);
    report("an idle node", fmt::format("{:.3f}% of a core", idle / 10), "under 0.05%", idle < 0.5);
}

}  // namespace jw::test
