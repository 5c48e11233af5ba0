// Starting jobs, beside Slurm tuned for latency and task-spooler. Each has two slots.

#include <sys/stat.h>

#include <csignal>

#include "tests/bench/bench.hpp"

namespace jw::test {
namespace {

/// Runs a script, in which $submit takes sbatch's options.
using Shell = std::function<std::string(const std::string&)>;

std::string checked(const Ran& ran) {
    if (ran.status != 0) throw std::runtime_error(ran.err);
    return ran.out;
}

/// From before the command starts until the job's first line has run.
double latency_ms(const Shell& shell, int times) {
    const std::string script = "mkfifo fifo; for _ in $(seq " + std::to_string(times) + R"(); do
        began=$EPOCHREALTIME; $submit -o /dev/null --wrap 'echo >fifo' >/dev/null & read -r <fifo; echo "$began $EPOCHREALTIME"; wait; sleep 0.3
    done; rm fifo)";
    const std::string output = shell(script);
    std::vector<double> all;
    for (const std::string_view line : split(output, "\n"))
        all.push_back(1000 * (parse_number<double>(split(line, " ").at(1)).value() -
                              parse_number<double>(split(line, " ").at(0)).value()));
    return median(all);
}

double jobs_a_second(const Shell& shell, int count, const std::string& script) {
    return 1000 * count / milliseconds_of([&] { shell(fmt::format("count={}; {}", count, script)); });
}

}  // namespace

void bench_jobs() {
    const std::string one_by_one =
        "for _ in $(seq $((count - 1))); do $submit -o /dev/null --wrap true; done; $submit -o /dev/null "
        "--wrap true --wait";
    const Scratch peers;
    Background slurm({JOBWARDEN_SOURCE_DIR "/tests/peers/slurm.sh", peers.path}, {}, peers.path + "/log");
    await("Slurm", [&] { return slurp(peers.path + "/log").find("ready") != std::string::npos; });
    const Shell under_slurm = [&](const std::string& script) {
        return checked(run({"nsenter", "-n", "-u", "-t", std::to_string(slurm.pid()), "env", "-C", peers.path,
                            "bash", "-ec", script},
                           {}, {"submit=sbatch", "SLURM_CONF=" + peers.path + "/slurm.conf"}));
    };
    const double slurm_latency = latency_ms(under_slurm, 11);
    // sbatch --wait polls ever more rarely, so the last job's own output marks the end.
    const double slurm_rate =
        jobs_a_second(under_slurm, 60,
                      "mkfifo fifo; for _ in $(seq $((count - 1))); do sbatch -o /dev/null --wrap true; "
                      "done; sbatch -o /dev/null --wrap 'echo >fifo'; read -r <fifo");
    slurm.end(SIGTERM);
    const Shell plain = [&](const std::string& script) {
        return checked(run({"bash", "-ec", script}, {},
                           {"TS_SOCKET=" + peers.path + "/tsp", "TS_SLOTS=2", "TMPDIR=" + peers.path}));
    };
    const double spooler_rate =
        jobs_a_second(plain, 1000, "for _ in $(seq $count); do tsp -n true; done >/dev/null; tsp -w; tsp -K");

    const Daemon daemon(fmt::format("scheduler.allocate = 'threads'\nscheduler.total.cpus = 2\n"));
    const Shell ours = [&](const std::string& script) {
        return checked(
            run({"env", "-C", daemon.directory.path, "bash", "-ec", script}, {},
                {"submit=agentctl submit", "JOBWARDEN_SOCKET=" + daemon.directory.path + "/socket"}));
    };
    const double latency = latency_ms(ours, 11);
    const double rate = jobs_a_second(ours, 1000, one_by_one);
    const double array_rate =
        jobs_a_second(ours, 2000, "$submit -o /dev/null -a 1-$count --wrap true --wait");
    report("submit to start, beside Slurm",
           fmt::format("{:.1f} ms and {:.0f} ms: {:.0f} times faster", latency, slurm_latency,
                       slurm_latency / latency),
           "30 times", slurm_latency >= 30 * latency);
    report("no-op jobs, beside Slurm",
           fmt::format("{:.0f} and {:.1f} a second: {:.0f} times", rate, slurm_rate, rate / slurm_rate),
           "50 times", rate >= 50 * slurm_rate);
    report("no-op tasks of an array, beside task-spooler",
           fmt::format("{:.0f} and {:.0f} a second: {:.2f} times", array_rate, spooler_rate,
                       array_rate / spooler_rate),
           "0.5 times", 2 * array_rate >= spooler_rate);

    daemon.submit("echo $PPID; exec sleep 600");
    await("a job", [&] { return slurp(daemon.directory.path + "/out").ends_with('\n'); });
    const Pid supervisor = std::stoi(slurp(daemon.directory.path + "/out"));
    const Bytes own =
        kib_in(supervisor, "smaps_rollup", "Anonymous:") + kib_in(supervisor, "status", "VmPTE:");
    report("a supervisor's private memory, with its page tables", fmt::format("{:.2f} MB", own.real() / 1e6),
           "under 1 MB", own.real() < 1e6);
}

}  // namespace jw::test
