// What needs several sockets, or acts on a whole node. These run only in the guest.

#include <filesystem>

#include "agent/base/text.hpp"
#include "agent/os/system.hpp"
#include "tests/e2e/guest.hpp"

namespace jw::test {
namespace {

class Guest : public GuestNode, public testing::WithParamInterface<Mode> {
protected:
    Guest() { mode = GetParam(); }

    static std::string cgroup_root() { return *guest() == "v2" ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory"; }

    static long cgroups_below(const std::string& root) {
        return std::ranges::count_if(std::filesystem::recursive_directory_iterator(root),
                                     [](const auto& entry) { return entry.is_directory(); });
    }
};
JW_IN_MODES(Guest, ebpf, procfs);

TEST_P(Guest, JobsGetWholeCoresOfOneSocketInCgroupsThatAreRemoved) {
    const long before = cgroups_below("/sys/fs/cgroup");
    start();
    EXPECT_EQ(query({"status"})["cgroups"], *guest());
    EXPECT_THAT(ctl({"topology"}).out, HasSubstr("2 sockets, 2 NUMA nodes, 4 cores, 8 CPUs"));
    const std::string escape = "taskset -c 0-7 grep Cpus_allowed_list /proc/self/status; workload heap 1";
    const Words jobs{submit_ready(escape), submit_ready(escape, {"-c", "3"}),
                     submit_ready(escape, {"-c", "2"})};
    EXPECT_THAT(output(jobs[0]), HasSubstr("\t0-1\n"));
    EXPECT_THAT(output(jobs[1]), HasSubstr("\t4-7\n"));
    EXPECT_THAT(output(jobs[2]), HasSubstr("\t2-3\n"));
    for (const std::string& job : jobs) cancel(job);
    stop();
    EXPECT_EQ(cgroups_below("/sys/fs/cgroup"), before);
}

TEST_P(Guest, SixteenSpinnersInACpusetAreMeasuredAndKilled) {
    start();
    const Json found = ending(submit("workload spin 16", {"-c", "2"}));
    EXPECT_EQ(found["reason"], "thread_oversubscription");
    EXPECT_THAT(strings(found["actions"]), ElementsAre("warn", "throttle", "kill"));
    EXPECT_NEAR(found["evidence"]["cpu_demand"], 16, 2);
}

TEST_P(Guest, OnACooperativeNodeAQuotaHoldsThemToTwoCpus) {
    start({{"scheduler.bind", "false"}, {"policy.threads.action", "'throttle'"}});
    const std::string job = submit("workload spin 16", {"-c", "2"});
    await_action(job, "throttle");
    EXPECT_GT(verdict(job)["evidence"]["peak_busy_threads"], 12);
    await("the quota to bite", [&] {
        const Json listed = row(job);
        return listed["cpu_use"] < 2.6 && listed["busy_threads"] > 12 && listed["throttled"] == true;
    });
}

TEST_P(Guest, FourWorkersOfFourThreadsAreToldOneEach) {
    start();
    const std::string job = submit("for i in 1 2 3 4; do openmp 600 & done; wait", {"-c", "4"});
    ending(job);
    EXPECT_THAT(explanation(job), HasSubstr("(4 x 4)"));
    EXPECT_THAT(advice(job), HasSubstr("export OMP_NUM_THREADS=1"));
}

TEST_P(Guest, AForkBombThatIgnoresTermLeavesNothing) {
    start({{"agent.cgroups", mode.sensor == SensorKind::ebpf ? "'auto'" : "'off'"}});
    const std::string bomb =
        "trap '' TERM; ulimit -u 200; echo ready; b() { while :; do b & done; }; b 2>/dev/null & while :; do "
        ":; done";
    spit(path("bomb.sh"), bomb);
    const std::string job = submit("flock lock bash bomb.sh", {}, nobody);
    await("the bomb", [&] { return verdict(job)["evidence"]["peak_threads"] > 50; });
    cancel(job);
    EXPECT_EQ(run({"flock", "--nonblock", path("lock"), "true"}).status, 0);
}

TEST_P(Guest, WhenTheNodeRunsOutTheVictimIsNotBlamed) {
    start();
    const std::string job =
        submit_ready("echo 1000 >/proc/self/oom_score_adj; workload heap 200", {"--mem", "400M"});
    const Background hog({"workload", "heap", "800"});
    const Json found = ending(job);
    EXPECT_EQ(found["state"], "killed");
    EXPECT_EQ(found["reason"], "node_out_of_memory");
    EXPECT_THAT(strings(found["findings"]), Not(Contains("memory_overuse")));
    EXPECT_THAT(strings(found["actions"]), IsEmpty());
    EXPECT_THAT(explanation(job), HasSubstr("not this job's fault"));
}

TEST_P(Guest, ACpuGoingOfflineAndAJumpOfTheClockMakeNoFinding) {
    start();
    const std::string job = submit_ready("workload spin 2", {"-c", "2", "-t", "30"});
    watch_for(job, beat);
    spit("/sys/devices/system/cpu/cpu1/online", "0");
    run({"date", "-s", "+2 hours"});
    const Json found = expect_spared(job);
    spit("/sys/devices/system/cpu/cpu1/online", "1");
    run({"date", "-s", "-2 hours"});
    EXPECT_THAT(strings(found["findings"]), IsEmpty());
    await("it to get the CPU back", [&] { return row(job)["cpu_use"] > 1.5; });
}

using GuestOnce = Guest;
JW_IN_MODES(GuestOnce, ebpf);

TEST_P(GuestOnce, AJobWhoseOnlyCpuWasOfflineIsBoundToItAgain) {
    start({{"scheduler.allocate", "'threads'"}});
    const std::string job = submit("echo $$ >pid; exec sleep 600");
    const std::string other = submit("echo $$ >other; exec sleep 600");
    const bool first_has_cpu_0 = row(job)["cpuset"] == "0";  // which cannot go offline
    const std::string cpu = row(first_has_cpu_0 ? other : job)["cpuset"];
    const Pid pid = pid_in(first_has_cpu_0 ? "other" : "pid");
    const std::string online = fmt::format("/sys/devices/system/cpu/cpu{}/online", cpu);
    spit(online, "0");
    watch_for(job, beat);
    spit(online, "1");
    await("its binding", [&] { return affinity_of(pid)->str() == cpu; });
}

TEST_P(GuestOnce, TheDaemonAnswersAndActsOnANodeWhoseCpusAndMemoryAreExhausted) {
    start();
    const Background spinners({"workload", "spin", "32"});
    const Background hogs(
        {"sh", "-c",
         "echo 1000 >/proc/self/oom_score_adj; while :; do workload heap 1000; echo killed; done"},
        {}, path("hogs"));
    const std::string job = submit("sleep 600");
    const auto kills = [&] { return std::ranges::count(slurp(path("hogs")), '\n'); };
    await("the memory to run out", [&] {
        EXPECT_EQ(row(job)["state"], "running");
        return kills() > 0;
    });
    cancel(job);
    EXPECT_EQ(verdict(job)["state"], "cancelled");
}

TEST_P(GuestOnce, MemoryThatRunsOutOnTheOneNumaNodeOfABoundJobIsNotTheNodes) {
    start();
    const std::string job = submit("workload heap 600", {"--mem", "800M", "--mem-bind=local"});
    ending(job);
    EXPECT_THAT(explanation(job), HasSubstr("the NUMA nodes that it was bound to ran out of memory"));
    EXPECT_THAT(advice(job), HasSubstr("drop --mem-bind=local"));
}

TEST_P(GuestOnce, HugePagesCountAsMemory) {
    spit("/proc/sys/vm/nr_hugepages", "40");
    start();
    const Json found = ending(submit("workload huge 60", {"--mem", "30M"}));
    spit("/proc/sys/vm/nr_hugepages", "0");
    EXPECT_EQ(found["reason"], "memory_limit");
    EXPECT_GT(found["evidence"]["memory"]["huge_bytes"], mib(30).count);
}

TEST_P(GuestOnce, InACgroupOfItsOwnTheDaemonStaysBeneathItAndALimitThereIsNotTheJobs) {
    start();  // hands the controllers down from the root
    stop();
    const std::string home = cgroup_root() + "/service";
    std::filesystem::create_directory(home);
    spit(home + (*guest() == "v2" ? "/memory.max" : "/memory.limit_in_bytes"), "150M");
    prefix = {"sh", "-c", "echo $$ >" + home + "/cgroup.procs; exec \"$@\"", "-"};
    launch();
    const std::string job = submit("cat /proc/self/cgroup; workload heap 300", {"--mem", "400M"});
    EXPECT_EQ(ending(job)["reason"], "node_out_of_memory");
    EXPECT_THAT(output(job), HasSubstr(":/service/jobwarden-"));
    stop();
    EXPECT_EQ(cgroups_below(home), 0);
    EXPECT_TRUE(std::filesystem::remove(home));
    prefix = {};
}

TEST_P(GuestOnce, TheSchedulerIsOffWhileAnotherRunsTheNodeButNotForAnImpostor) {
    spit(path("slurmd"), slurp(program("workload")), 0755);
    const auto start_as = [&](Uid user) {
        return Background({path("slurmd"), "heap", "1"}, user, path(fmt::format("{}.log", user)));
    };
    const Background impostor = start_as(nobody);
    await("the impostor", [&] { return slurp(path("65534.log")) == "ready\n"; });
    start({{"scheduler.enabled", "'auto'"}});
    EXPECT_EQ(query({"status"})["scheduling"], true);
    const Background real = start_as(0);
    await("slurmd", [&] { return slurp(path("0.log")) == "ready\n"; });
    await("it to be noticed", [&] { return query({"status"})["scheduling"] == false; });
    EXPECT_THAT(ctl({"submit", "--wrap", "true"}).err, HasSubstr("Slurm runs this node"));
}

TEST_P(GuestOnce, AWarningReachesTheJournal) {
    const Background journal({"/lib/systemd/systemd-journald"});
    await("the journal", [] { return std::filesystem::exists("/run/systemd/journal/socket"); });
    start({{"policy.threads.action", "'warn'"}});
    const std::string job = submit("workload spin 16");
    await("the entry", [&] {
        return run({"journalctl", "-p", "warning", "JOBWARDEN_JOB=" + job}).out.find("threads busy") !=
               std::string::npos;
    });
}

}  // namespace
}  // namespace jw::test
