// The daemon when it is killed, when what it relies on hangs or is full, and when it is flooded.
// JOBWARDEN_TEST_SCALE multiplies the crashes and the jobs.

#include <sys/mount.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>
#include <thread>

#include "agent/base/text.hpp"
#include "agent/os/system.hpp"
#include "agent/store/sqlite.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

namespace fs = std::filesystem;

int scale() {
    return parse_number<int>(environment_variable("JOBWARDEN_TEST_SCALE").value_or("")).value_or(1);
}

long entries_in(const std::string& directory) {
    return std::distance(fs::directory_iterator(directory), fs::directory_iterator());
}

class Faults : public Node {
protected:
    [[nodiscard]] std::string proc(const std::string& file) const {
        return fmt::format("/proc/{}/{}", daemon->pid(), file);
    }

    /// The file stays as large as it was at its fullest, and that depends on when retention happened to run.
    [[nodiscard]] std::int64_t database_pages_in_use() const {
        const Database database =
            must(Database::open(path("state/jobs.db"), Database::Access::read, std::array{"", ""}));
        return must(database.integer(
            "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"));
    }

    /// In a mount namespace of the daemon's own, reading `file` hangs from now on.
    void hang(const std::string& file) {
        ::mkfifo(path("never").c_str(), 0644);
        const Ran ran = run(
            {"nsenter", "-m", "-t", std::to_string(daemon->pid()), "mount", "--bind", path("never"), file});
        ASSERT_EQ(ran.status, 0) << ran.err;
    }
};

TEST_F(Faults, AcknowledgedJobsRunExactlyOnceThroughCrashesAtRandomMoments) {
    start();
    const std::string script = "echo $JOBWARDEN_JOB_ID >>ran; exit $((SLURM_JOB_ID % 3))";
    spit(path("user.sh"),
         fmt::format("cd {}; until [ -e enough ]; do for kind in -n1 -a1-2; do agentctl submit --parsable "
                     "$kind -o /dev/null --wrap '{}' >>acknowledged 2>/dev/null; done; done",
                     directory, script));
    Background user({"sh", path("user.sh")}, {}, "/dev/null", variables());
    std::mt19937 random(1);
    for (int crash = 0; crash < 40 * scale(); ++crash) {
        // The moment is the test's input. One crash in four comes while the daemon starts and recovers.
        std::this_thread::sleep_for(std::uniform_int_distribution(0, 60'000)(random) * 1us);
        stop(SIGKILL);
        fs::remove(path("daemon.log"));
        if (crash % 4 == 0) daemon.emplace(daemon_command(), std::nullopt, "/dev/null");
        if (crash % 4 != 0) launch();
    }
    spit(path("enough"), "");
    user.end(0);
    for (Json left; !(left = query({"jobs"})).empty();) ending(left.front()["job"]);

    std::map<std::string, int> runs;
    const std::string ran = slurp(path("ran"));
    for (const std::string_view id : split(ran, "\n")) ++runs[std::string(id)];
    const Json jobs = query({"jobs", "--all"});
    EXPECT_EQ(runs.size(), jobs.size());
    for (const Json& job : jobs) {
        const std::string id = job["job"];
        EXPECT_EQ(runs[id], 1) << job;
        EXPECT_TRUE(job["exit_code"].is_number()) << job;
        if (id.find('_') == std::string::npos) EXPECT_EQ(job["exit_code"], std::stoi(id) % 3);
    }
    const std::string acknowledged = slurp(path("acknowledged"));
    for (const std::string_view id : split(acknowledged, "\n"))
        EXPECT_TRUE(runs.contains(std::string(id)) ||
                    (runs.contains(fmt::format("{}_1", id)) && runs.contains(fmt::format("{}_2", id))))
            << id;
    EXPECT_GT(jobs.size(), 40U);
    std::cout << 40 * scale() << " crashes, " << jobs.size() << " jobs\n";
}

TEST_F(Faults, WhatEachJobHasUsedSurvivesAStop) {
    start();
    const Words jobs{submit_ready("exec workload spin 1"), submit_ready("exec workload spin 1")};
    for (const std::string& job : jobs)
        await("some use", [&] { return query({"report", job})["cpu_seconds"] > 1; });
    stop();
    launch();
    for (const std::string& job : jobs) EXPECT_GT(query({"report", job})["cpu_seconds"], 1);
}

TEST_F(Faults, AProcFileAndTheNameServiceThatHangStopNoTickAndPileUpNoThreads) {
    prefix = {"unshare", "--mount"};
    start({with_metrics, {"agent.cgroups", "'off'"}});
    const std::string stuck = submit("echo $$ >pid; exec workload heap 90", {"--mem", "100M"});
    for (const char* file : {"smaps_rollup", "maps", "environ"})
        hang(fmt::format("/proc/{}/{}", pid_in("pid"), file));
    hang("/etc/passwd");
    const std::string offender = submit("workload spin 16", {}, nobody);
    const long threads = entries_in(proc("task"));
    EXPECT_EQ(ending(offender)["reason"], "thread_oversubscription");
    EXPECT_EQ(verdict(offender)["user"], "65534");
    EXPECT_EQ(row(stuck)["state"], "running");
    await("a scrape to show its end", [&] { return metric(scrape(), "jobwarden_running_jobs") == 1; });
    EXPECT_LE(entries_in(proc("task")), threads + 3);
}

TEST_F(Faults, WithTheDiskFullSubmissionsAreRefusedNothingIsKilledAndNothingIsLost) {
    fs::create_directory(path("state"));
    ASSERT_EQ(::mount("tmpfs", path("state").c_str(), "tmpfs", 0, "size=4m,mode=711"), 0);
    mounts.push_back(path("state"));
    start({with_metrics});
    const std::string offender = submit("until [ -e go ]; do sleep 0.05; done; workload spin 16");
    const std::string brief = submit("until [ -e go ]; do sleep 0.05; done; exit 3");
    const std::string waiting = submit("true");
    run({"sh", "-c", "cat /dev/zero >" + path("state/ballast")});
    EXPECT_THAT(ctl({"submit", "--wrap", "true"}).err, HasSubstr("disk is full"));
    spit(path("go"), "");
    watch_for(offender, 5 * beat);
    EXPECT_EQ(row(offender)["state"], "running") << "no verdict can be stored, so none is carried out";
    EXPECT_GT(row(offender)["busy_threads"], 12);
    EXPECT_EQ(metric(scrape(), "jobwarden_store_ok"), 0);

    fs::remove(path("state/ballast"));
    EXPECT_EQ(ending(brief)["exit_code"], 3);
    EXPECT_EQ(ending(waiting)["state"], "completed");
    EXPECT_EQ(ending(offender)["reason"], "thread_oversubscription");
    await("the alert to clear", [&] { return metric(scrape(), "jobwarden_store_ok") == 1; });
}

TEST_F(Faults, ADamagedDatabaseIsKeptAndItsRunningJobsAreStillWatched) {
    start({with_metrics});
    const std::string job = submit("workload spin 2", {"-J", "precious"}, nobody);
    await("the job", [&] { return output(job) == "ready\n"; });
    stop();
    const std::string garbage(10'000, 'x');
    spit(path("state/jobs.db"), garbage);
    launch();
    EXPECT_THAT(ctl({"submit", "--wrap", "true"}).err, HasSubstr("not a database"));
    await("the job to be measured", [&] { return row(job)["busy_threads"] > 1.5; });
    EXPECT_EQ(metric(scrape(), "jobwarden_store_ok"), 0);
    EXPECT_EQ(ctl({"doctor"}).status, 1);
    stop();
    EXPECT_EQ(slurp(path("state/jobs.db")), garbage);

    fs::rename(path("state/jobs.db"), path("damaged"));
    launch();
    EXPECT_EQ(verdict(job)["name"], "precious");
    const std::string next = submit("true");
    EXPECT_NE(next, job);
    EXPECT_EQ(ending(next)["state"], "completed");
}

TEST_F(Faults, ThroughThousandsOfShortJobsASteadyOneIsInEveryScrapeAndNothingGrows) {
    start({with_metrics,
           {"metrics.linger", "'0s'"},
           {"agent.keep_jobs", "'1s'"},
           {"policy.threads.action", "'observe'"}});
    const std::string steady = submit_ready("cat /proc/self/cgroup >cgroups; workload spin 4");
    const std::string series = fmt::format("jobwarden_job_busy_threads{{jobid=\"{}\"", steady);
    const std::string membership = slurp(path("cgroups"));
    const std::string tree = membership.substr(membership.find("jobwarden-"), 18);
    await("its first reading", [&] { return metric(scrape(), series).has_value(); });
    const auto churn = [&] {
        submit("true", {"-a", fmt::format("1-{}", 200 * scale()), "-o", "/dev/null"});
        for (bool busy = true; busy; std::this_thread::sleep_for(100ms)) {
            const std::string page = scrape();
            EXPECT_TRUE(metric(page, series));
            busy = query({"jobs"}).size() > 1;
        }
        await("the series to go", [&] {
            const std::string page = scrape();
            return page.find("jobwarden_job_running{") == page.rfind("jobwarden_job_running{");
        });
        await("retention", [&] {
            reload();
            return query({"jobs", "--all"}).size() == 1;
        });
        const std::string cgroups =
            run({"find", "/sys/fs/cgroup", "-type", "d", "-path", "*/" + tree + "/*"}).out;
        return std::array{static_cast<double>(entries_in(proc("fd"))),
                          static_cast<double>(split(cgroups, "\n").size()),
                          static_cast<double>(keyed_number(slurp(proc("status")), "RssAnon:").value()),
                          static_cast<double>(database_pages_in_use())};
    };
    churn();
    const auto before = churn();
    churn();
    const auto after = churn();
    EXPECT_LE(after[0], before[0] + 2)
        << "descriptors, but for those of a client or a scrape that is just leaving";
    EXPECT_EQ(after[1], before[1]) << "cgroups";
    if (!is_sanitized) EXPECT_LE(after[2], before[2] * 1.1 + 256) << "memory";
    EXPECT_LE(after[3], before[3] + 2 * scale()) << "database pages, to within 20 bytes a job";
    EXPECT_GE(metric(scrape(), "jobwarden_store_size_bytes"), after[3] * 4096);
    fmt::print("pages in use: {}, then {}\n", before[3], after[3]);
}

TEST_F(Faults, EventsThatTheRingHasNoRoomForAreCountedAndNoVerdictRestsOnThem) {
    start({with_metrics});
    const std::string job = submit(
        "until [ -e go ]; do sleep 0.05; done; workload mayflies 20000 & until [ -s 1.out ]; do sleep 0.05; "
        "done; sh -c 'kill -9 $$'; touch done; exit 137");
    watch_for(job, beat);
    ::kill(daemon->pid(), SIGSTOP);
    spit(path("go"), "");
    await("the flood", [&] { return fs::exists(path("done")); });
    ::kill(daemon->pid(), SIGCONT);
    const Json found = ending(job);
    EXPECT_EQ(found["reason"], "unknown")
        << "the death of its child was lost, so nothing can be said of its 137";
    EXPECT_THAT(strings(found["actions"]), IsEmpty());
    await("the loss to be exported",
          [&] { return metric(scrape(), "jobwarden_sensor_lost_events_total") > 10'000; });
}

TEST_F(Faults, OneUsersFloodOfRequestsThreadsAndJobsLeavesTheOthersServedAndGuarded) {
    start({{"scheduler.max_jobs", "20"}});
    const std::string threads = submit("workload idle 5000", {}, games);
    await("the threads", [&] { return output(threads) == "ready\n"; });
    const std::string script = R"(
import socket, sys, time
def connect():
    client = socket.socket(socket.AF_UNIX)
    client.connect(sys.argv[1])
    return client
stalled = [connect() for _ in range(250)]
print("flooding", flush=True)
while True:
    with connect() as client:
        client.sendall(b'{"op": "jobs", "all": true}\n')
        client.recv(100)
        time.sleep(0.001)
)";
    while (ctl({"submit", "-H", "-D", "/", "--wrap", "true"}, games).status == 0) continue;
    const Background flood(
        {"taskset", "-c", std::to_string(*cpus.begin()), "python3", "-c", script, path("agent.sock")}, games,
        path("flood"));
    await("the flood", [&] { return slurp(path("flood")).starts_with("flooding"); });
    const std::string other = submit("workload spin 16", {}, nobody);
    await("the other user's job to be measured", [&] { return row(other)["busy_threads"] > 12; });
    EXPECT_EQ(ctl({"cancel", other}, nobody).status, 0);
    EXPECT_EQ(ending(other)["state"], "cancelled");
    EXPECT_THAT(strings(verdict(threads)["actions"]), IsEmpty());
    EXPECT_EQ(slurp(path("flood")), "flooding\n");
}

}  // namespace
}  // namespace jw::test
