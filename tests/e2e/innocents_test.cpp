// Jobs that look guilty by a simpler measure. All run under action = "kill".

#include "agent/base/text.hpp"
#include "agent/os/system.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

using Innocent = NodeIn;
JW_IN_MODES(Innocent, ebpf, rootless);

TEST_P(Innocent, HundredsOfThreadsThatWakeBrieflyAreNotBusy) {
    start({{"agent.interval", "'500ms'"}});
    const Words jobs{submit_ready("workload sleepers 300 50 0"), submit_ready("workload sleepers 300 50 1")};
    expect_spared(jobs[0]);
    for (const std::string& job : jobs) {
        const Json found = verdict(job);
        EXPECT_THAT(strings(found["findings"]), IsEmpty());
        EXPECT_GT(found["evidence"]["peak_threads"], 300);
        EXPECT_LT(found["evidence"]["busy_threads"], 2);
    }
}

TEST_P(Innocent, NorAreTheyWhenTheKernelMovesThemBetweenCpus) {
    start({{"agent.interval", "'500ms'"}});
    const Json found =
        expect_spared(submit_ready("workload sleepers 100 600 0 & workload spin 1", {"-c", "2"}, 2));
    EXPECT_GT(found["evidence"]["cpu_demand"], 3);
    EXPECT_LT(found["evidence"]["busy_threads"], 3);
}

TEST_P(Innocent, AJvmWithOneBusyThreadHasNoFinding) {
    spit(path("Idle.java"), R"(
        class Idle { public static void main(String[] a) {
            for (int i = 0; i < 200; i++) new Thread(() -> { for (;;) java.util.concurrent.locks.LockSupport.parkNanos(200_000_000); }).start();
            System.out.println("ready");
            for (long n = 0;; n++) if (new byte[1000].length == n - n - 1) break;
        } })");
    start();
    const Json found = expect_spared(submit_ready("java -XX:-UsePerfData Idle.java"));
    EXPECT_THAT(strings(found["findings"]), IsEmpty());
    EXPECT_GT(found["evidence"]["peak_threads"], 200);
}

TEST_P(Innocent, BurstsOfSixteenThreadsAreOnlyRecorded) {
    start({{"policy.threads.warn_after", "'3s'"}, {"policy.threads.throttle_after", "'3s'"}});
    const Json found = expect_spared(submit_ready("workload bursts 16 7 & workload spin 1", {}, 2), 6s);
    EXPECT_GT(found["evidence"]["peak_busy_threads"], 14);
}

TEST_P(Innocent, OneWhoseCpuIsFloodedIsStarvedAndTheFlooderIsNamed) {
    start();
    const std::string job = submit_ready("workload light 8");
    const Background flood({"taskset", "-c", row(job)["cpuset"], program("workload"), "spin", "16"});
    await_finding(job, "starved");
    const Json found = expect_spared(job);
    EXPECT_GT(found["evidence"]["peak_busy_threads"], 4) << "waiting alone would have convicted it";
    EXPECT_THAT(explanation(job), HasSubstr(fmt::format("because workload (pid {}, user", flood.pid())));
}

TEST_P(Innocent, AFloodingJobIsNamedByItsId) {
    start({{"scheduler.bind", "false"}, {"scheduler.topology", "'core:4 pu:1'"}},
          "[[policy.override]]\npartitions = ['loud']\nexempt = true\n"
          "[partition.loud]\n[partition.quiet]\ndefault = true\n");
    const std::string job = submit_ready("workload light 16", {"-c", "2"});
    const std::string flood = submit_ready("workload spin 32", {"-p", "loud"});
    await_finding(job, "starved");
    expect_spared(job);
    EXPECT_THAT(explanation(job), HasSubstr("because job " + flood + " (user"));
}

TEST_P(Innocent, ThreadsPinnedToOneOfItsCpusAreABadBinding) {
    start();
    const std::string job = submit_ready("workload pinned 8", {"-c", "2"});
    EXPECT_THAT(strings(expect_spared(job)["findings"]), ElementsAre("bad_binding"));
    EXPECT_THAT(explanation(job), HasSubstr("8 busy threads queued on 1 of its 2 CPUs"));
}

TEST_P(Innocent, RanksWithASpinningHelperEachAreLeftAlone) {
    start();
    const Json found = expect_spared(submit_ready("workload spin 2 & workload spin 2", {"-c", "2"}, 2));
    EXPECT_GT(found["evidence"]["busy_threads"], 3.5);
}

TEST_P(Innocent, ThreadsInUninterruptibleSleepAreBlockedNotBusy) {
    start();
    const std::string job = submit_ready("workload blocked 50 60", {"--mem", "200M"});
    const Json found = expect_spared(job);
    EXPECT_EQ(row(job)["blocked_threads"], 50);
    EXPECT_LT(row(job)["busy_threads"], 0.5);
    EXPECT_LT(found["evidence"]["mem_peak_bytes"], mib(100).count) << "51 processes share one address space";
    EXPECT_THAT(explanation(job), HasSubstr("50 threads in uninterruptible sleep"));
}

TEST_P(Innocent, AGapInTheDaemonsWatchIsUnknownAndNotAnOffence) {
    start();
    const std::string job = submit_ready(
        "workload spin 1 & until [ -e go ]; do sleep 0.1; done; timeout 5 workload spin 16; touch over; "
        "wait");
    watch_for(job, beat);
    ::kill(daemon->pid(), SIGSTOP);
    spit(path("go"), "");
    await("the burst that it does not see", [&] { return ::access(path("over").c_str(), F_OK) == 0; });
    ::kill(daemon->pid(), SIGCONT);
    EXPECT_THAT(strings(expect_spared(job)["findings"]), IsEmpty());
}

TEST_F(Node, NumpyWorkersOfAScriptThatSetsOnlyOmpNumThreadsHaveOneThreadEach) {
    spit(path("blas.py"),
         "import numpy\na = numpy.ones((300, 300))\na @ a\nprint('ready', flush=True)\nwhile True: a @ a\n");
    start();
    const std::string job = submit_ready(
        "export OMP_NUM_THREADS=1; /usr/bin/python3 blas.py & /usr/bin/python3 blas.py", {"-c", "2"}, 2);
    watch_for(job, 2 * beat);
    EXPECT_NEAR(row(job)["busy_threads"], 2, 0.2);
}

}  // namespace
}  // namespace jw::test
