// Memory: overuse, what only looks like it, and the kernel's OOM kills.

#include <filesystem>

#include "agent/os/system.hpp"
#include "agent/proc/process.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

using Memory = NodeIn;
JW_IN_MODES(Memory, ebpf, rootless);

/// With a memory cgroup, under each sensor.
using KernelOom = NodeIn;
JW_IN_MODES(KernelOom, ebpf, procfs);

/// Without one.
using OwnKill = NodeIn;
JW_IN_MODES(OwnKill, ebpf_without_cgroups, rootless);

const Words limit{"--mem", "100M"};

TEST_P(KernelOom, ASpikeBetweenTwoTicksIsExplainedInFull) {
    start({{"agent.interval", "'10s'"}});
    const std::string job = submit("workload heap 300", limit);
    const Json found = ending(job);
    EXPECT_EQ(found["state"], "killed");
    EXPECT_EQ(found["reason"], "memory_limit");
    EXPECT_THAT(strings(found["findings"]), ElementsAre("memory_overuse"));
    const Json& oom = found["evidence"]["oom"];
    EXPECT_EQ(oom["victims"][0]["name"], "workload");
    EXPECT_EQ(oom["limit_bytes"], mib(100).count);
    EXPECT_NEAR(oom["peak_bytes"], mib(100).real(), mib(2).real());
    EXPECT_GT(found["evidence"]["memory"]["heap_bytes"], mib(80).count);
    EXPECT_THAT(advice(job), HasSubstr("true need may be higher"));
    EXPECT_THAT(advice(job), HasSubstr("--mem 208M"));
    EXPECT_THAT(output(job), HasSubstr("reached its memory limit of 100 MiB"));
}

TEST_P(KernelOom, FilesInDevShmAreNamedAndTheNextJobIsNotBlamed) {
    start();
    const std::string file = "/dev/shm/" + std::filesystem::path(directory).filename().string();
    const std::string job = submit("head -c 200M /dev/zero >" + file, limit);
    const Json found = ending(job);
    const Json next = ending(submit("timeout 2 workload heap 40; true", limit));
    std::filesystem::remove(file);
    EXPECT_EQ(found["reason"], "memory_limit");
    EXPECT_GT(found["evidence"]["memory"]["tmpfs_bytes"], mib(80).count);
    EXPECT_EQ(found["evidence"]["tmpfs_files"][0]["name"], file);
    EXPECT_THAT(advice(job), HasSubstr("Files in /dev/shm"));
    EXPECT_EQ(next["reason"], "none");
    EXPECT_LT(next["evidence"]["mem_peak_bytes"], mib(60).count);
}

TEST_P(KernelOom, OneWorkerKilledIsToldWhateverTheScriptDoesNext) {
    start();
    const std::string workers =
        "for i in 1 2 3; do workload heap 5 & done; sh -c 'echo $$; exec workload heap 300' "
        ">$JOBWARDEN_JOB_ID.pid; ";
    for (const auto& [then, state] :
         Keys{{"exit 0", "completed"}, {"exit 2", "failed"}, {"wait", "running"}}) {
        const std::string job = submit(workers + then, limit);
        await("the kill",
              [&] { return verdict(job)["reason"] == "memory_limit" && row(job)["state"] == state; });
        const Json found = verdict(job);
        EXPECT_EQ(found["evidence"]["oom"]["kills"], 1);
        EXPECT_THAT(explanation(job),
                    HasSubstr(fmt::format("the kernel killed workload (pid {})", pid_in(job + ".pid"))));
    }
}

TEST_P(KernelOom, TheExplanationOutlivesTheCgroupAndTheDaemon) {
    start();
    const std::string job = submit("workload heap 300", limit);
    const Json found = ending(job);
    stop(SIGKILL);
    launch();
    EXPECT_EQ(verdict(job), found);
}

TEST_P(KernelOom, AKillWhileTheDaemonIsDownIsExplainedToo) {
    start();
    const std::string job =
        submit("echo $PPID >supervisor; until [ -e go ]; do sleep 0.1; done; workload heap 300", limit);
    const Pid supervisor = pid_in("supervisor");
    stop(SIGKILL);
    spit(path("go"), "");
    await("the job to end",
          [&] { return read_stat(supervisor).value_or(ProcessStat{.state = 'Z'}).state == 'Z'; });
    launch();
    const Json found = ending(job);
    EXPECT_EQ(found["reason"], "memory_limit");
    EXPECT_EQ(found["evidence"]["oom"]["victims"][0]["name"], "workload");
}

TEST_P(OwnKill, OveruseIsKilledByTheDaemonAndItsNeighbourIsNot) {
    start();
    const std::string neighbour = submit_ready("workload heap 60", limit);
    const std::string job = submit("trap '' TERM; workload heap 200", limit);
    const Json found = ending(job);
    EXPECT_EQ(found["state"], "killed");
    EXPECT_EQ(found["reason"], "memory_limit");
    EXPECT_THAT(strings(found["actions"]), ElementsAre("warn", "kill"));
    EXPECT_GT(found["evidence"]["mem_peak_bytes"], mib(100).count);
    EXPECT_THAT(explanation(job), HasSubstr("past its limit of 100 MiB"));
    EXPECT_THAT(explanation(job), HasSubstr("Largest workload (pid"));
    expect_spared(neighbour, -3 * beat);
}

TEST_P(Memory, FileCacheIsShownApartAndNeverHeldAgainstAJob) {
    const std::string file = environment_variable("JOBWARDEN_TEST_BIG_FILE").value_or(path("big"));
    if (!guest()) ASSERT_EQ(run({"truncate", "-s", "256M", file}).status, 0);
    start();
    const std::string job =
        submit_ready(fmt::format("cat {0} {0} {0} >/dev/null; workload map <{0}", file), {"--mem", "64M"});
    const Json found = expect_spared(job, -2 * beat);
    EXPECT_LT(found["evidence"]["mem_peak_bytes"], mib(16).count);
    await("the cache to be seen",
          [&] { return verdict(job)["evidence"]["cache_peak_bytes"] > mib(32).count; });
    EXPECT_THAT(explanation(job), HasSubstr("of files, which does not count"));
}

TEST_P(Memory, WhatWasGivenBackLazilyIsNotHeld) {
    start();
    EXPECT_LT(expect_spared(
                  submit_ready("workload lazy 200", {"--mem", "100M"}))["evidence"]["memory"]["heap_bytes"],
              mib(50).count);
}

/// Only the guest has two NUMA nodes and a kernel whose smaps hides such pages.
TEST_P(OwnKill, HugePagesThatNumaBalancingMarkedCountUnlessGivenBack) {
    start();
    const std::string job = submit_ready("workload aged 60 60", limit);
    expect_spared(job, -2 * beat);
    EXPECT_NEAR(row(job)["mem_bytes"], mib(60).real(), mib(6).real());
}

TEST_P(Memory, WhatProcessesShareIsCountedOnce) {
    start({{"policy.threads.busy_slack", "8"}});  // on a slow machine, all eight queue to touch their pages
    for (const std::string& job :
         {submit_ready("workload shared 60 8", limit), submit_ready("workload heap 60 8", limit)}) {
        const Json found = expect_spared(job, -2 * beat);
        EXPECT_NEAR(row(job)["mem_bytes"], mib(64).real(), mib(8).real());
        EXPECT_LT(found["evidence"]["mem_peak_bytes"], mib(90).count);
    }
}

TEST_P(Memory, AJobNearItsLimitIsWarnedOnce) {
    start();
    const std::string job = submit_ready("workload heap 92", limit);
    await("the warning",
          [&] { return output(job).find("close to its limit of 100 MiB") != std::string::npos; });
    watch_for(job, beat);
    const Json found = verdict(job);
    EXPECT_EQ(found["steps"].size(), 1U);
    EXPECT_EQ(found["state"], "running");
    EXPECT_THAT(strings(found["findings"]), IsEmpty());
}

TEST_P(Memory, UnderWarnNotEvenTheKernelKills) {
    start({{"policy.memory.action", "'warn'"}});
    const std::string job = submit_ready("workload heap 150", limit);
    await_finding(job, "memory_overuse");
    watch_for(job, beat);
    EXPECT_EQ(verdict(job)["state"], "running");
    EXPECT_THAT(strings(verdict(job)["actions"]), ElementsAre("warn"));
}

TEST_P(Memory, AThrottleHoldsAJobBackUntilItsDeadline) {
    const Duration hold = 3 * beat;
    start({{"policy.memory.action", "'throttle'"},
           {"policy.memory.throttle_for", fmt::format("'{}'", format_duration(hold))}});
    const std::string job =
        submit("workload heap 150 & until [ -e go ]; do sleep 0.1; done; workload heap 50", limit);
    await_action(job, "throttle");
    spit(path("go"), "");
    await("the job to go on", [&] { return output(job).find("ready\n") != output(job).rfind("ready\n"); });
    const Json released = row(job);
    EXPECT_GE(released["run_time_s"], to_seconds(hold));
    EXPECT_EQ(released["throttled"], false);
}

TEST_F(Node, AReloadThatStopsKillingTakesTheKernelsLimitAway) {
    start();
    const std::string job = submit("until [ -e go ]; do sleep 0.1; done; workload heap 150", limit);
    configure({{"policy.memory.action", "'observe'"}});
    reload();
    watch_for(job, beat);
    spit(path("go"), "");
    await_finding(job, "memory_overuse");
    EXPECT_EQ(verdict(job)["state"], "running");
}

}  // namespace
}  // namespace jw::test
