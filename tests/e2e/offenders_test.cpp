// Jobs that keep more threads busy than they have CPUs.

#include "agent/os/system.hpp"
#include "agent/proc/process.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

using Offender = NodeIn;
JW_IN_MODES(Offender, ebpf, rootless);

const Keys cooperative{{"scheduler.bind", "false"}, {"policy.threads.action", "'throttle'"}};

TEST_P(Offender, SixteenSpinnersOnTwoCpusGoUpTheLadder) {
    start();
    const std::string job = submit("workload spin 16", {"-c", "2"});
    const Json found = ending(job);
    EXPECT_EQ(found["state"], "killed");
    EXPECT_EQ(found["reason"], "thread_oversubscription");
    EXPECT_THAT(strings(found["actions"]), ElementsAre("warn", "throttle", "kill"));
    EXPECT_NEAR(found["evidence"]["cpu_demand"], 16, 1.5);
    EXPECT_NEAR(found["evidence"]["cpu_use"], 2, 0.3);
    EXPECT_EQ(found["evidence"]["sensor"], name_of(mode.sensor));
    EXPECT_EQ(found["evidence"]["processes"][0]["name"], "workload");
    EXPECT_THAT(output(job), HasSubstr("jobwarden: Warning: job " + job));
    EXPECT_THAT(output(job), HasSubstr("is being killed"));
    EXPECT_THAT(explanation(job), HasSubstr("threads busy on 2 CPUs"));
}

TEST_P(Offender, OnACooperativeNodeItIsHeldToItsCpusAndItsNeighbourRecovers) {
    Keys lenient = cooperative;
    lenient["policy.threads.action"] = "'observe'";
    start(lenient);
    const std::string offender = submit("workload spin 16");
    await("it to take both CPUs", [&] { return row(offender)["cpu_use"] > 1.75; });
    configure(cooperative);
    reload();
    await_action(offender, "throttle");
    const std::string neighbour = submit_ready("workload spin 1");
    await("each to have one CPU",
          [&] { return row(offender)["cpu_use"] < 1.15 && row(neighbour)["cpu_use"] > 0.8; });

    watch_for(offender, 3 * beat);
    EXPECT_EQ(row(offender)["throttled"], true) << "a throttle must not be lifted because it works";
    EXPECT_EQ(verdict(offender)["state"], "running");
    EXPECT_THAT(strings(verdict(neighbour)["actions"]), IsEmpty());
}

TEST_P(Offender, TheThrottleIsLiftedWhenItMends) {
    start(cooperative);
    const std::string job = submit("workload spin 16 & echo $! >spinner; echo $$ >script; wait; sleep 600");
    await_action(job, "throttle");
    ::kill(pid_in("spinner"), SIGKILL);
    await("the lift", [&] { return row(job)["throttled"] == false; });
    EXPECT_EQ(affinity_of(pid_in("script")).maybe(), cpus);
}

TEST_P(Offender, NoThrottleIsLeftByAStopOrACrashAndNoneIsForgotten) {
    start(cooperative);
    const std::string job = submit("echo $$ >pid; exec workload spin 16");
    await_action(job, "throttle");
    const Pid pid = pid_in("pid");
    const auto uses_both_cpus = [&] {
        const Instant from = now();
        const Duration before = read_stat(pid)->own_time;
        await("half a second of use", [&] { return read_stat(pid)->own_time - before > 500ms; });
        return ratio(read_stat(pid)->own_time - before, now() - from) > 1.5;
    };
    for (const int signal : {SIGTERM, SIGKILL}) {
        stop(signal);
        await("the job to run free", uses_both_cpus);
        launch();
        await("the throttle to return", [&] { return row(job)["throttled"] == true; });
    }
    EXPECT_EQ(verdict(job)["steps"].size(), 2U) << "it was not warned and throttled all over again";
}

TEST_P(Offender, ASpinnerThatDetachesIsChargedAndGoneBeforeItsCoresAreHandedOn) {
    start({{"policy.threads.action", "'observe'"}});
    const std::string job = submit_ready(
        "(setsid sh -c 'trap \"\" TERM; echo $$ >pid; exec workload spin 4' &); until [ -e done ]; do sleep "
        "0.1; done",
        {"-c", "2"});
    await("the charge", [&] { return row(job)["busy_threads"] > 3.5; });
    const std::string next = submit("test ! -e /proc/$(cat pid)");
    spit(path("done"), "");
    EXPECT_EQ(ending(next)["state"], "completed");
    EXPECT_EQ(verdict(job)["state"], "completed");
    EXPECT_THAT(explanation(job), HasSubstr("1 process outlived the script"));
}

TEST_P(Offender, NothingOfOneThatIgnoresTermAndKeepsForkingSurvivesTheGrace) {
    start();
    // Every process of the job inherits the lock, so it is free only when all are gone.
    const std::string job = submit_ready("flock lock workload hydra");
    if (mode.sensor == SensorKind::procfs) {
        await("a reading", [&] { return row(job)["cpu_use"] > 0.5; });
        ctl({"cancel", job});
    }
    EXPECT_EQ(ending(job)["reason"],
              mode.sensor == SensorKind::ebpf ? "thread_oversubscription" : "cancelled");
    EXPECT_EQ(run({"flock", "--nonblock", path("lock"), "true"}).status, 0);
}

TEST_P(Offender, ObserveRecordsTheWholeLadderAndDoesNothing) {
    start({{"policy.threads.action", "'observe'"}});
    const std::string job = submit("workload spin 16");
    await("the ladder", [&] { return verdict(job)["observed_actions"].size() == 3; });
    const Json found = verdict(job);
    EXPECT_EQ(found["state"], "running");
    EXPECT_THAT(strings(found["actions"]), IsEmpty());
    EXPECT_THAT(strings(found["findings"]), Contains("thread_oversubscription"));
    EXPECT_EQ(row(job)["throttled"], false);
    EXPECT_EQ(output(job), "ready\n");
}

using ShortLives = NodeIn;
JW_IN_MODES(ShortLives, ebpf, ebpf_without_cgroups);

TEST_P(ShortLives, AreCountedAndTheCountersNeverFall) {
    start({with_metrics});
    const std::string job = submit("workload churn 16");
    double highest = 0;
    await("the kill", [&] {
        const auto demand = metric(scrape(), "jobwarden_job_cpu_demand_seconds_total");
        EXPECT_GE(demand.value_or(highest), highest);
        highest = demand.value_or(highest);
        return row(job)["state"] == "killed";
    });
    EXPECT_GT(highest, 20);
    const Json found = verdict(job);
    EXPECT_NEAR(found["evidence"]["cpu_demand"], 16, 2);
    EXPECT_EQ(found["evidence"]["processes"][0]["short_lived"], true);
    EXPECT_THAT(advice(job), HasSubstr("at most 1 process at a time"));
}

class Unprivileged : public Node {
    void SetUp() override {
        mode = rootless;
        Node::SetUp();
    }
};

TEST_F(Unprivileged, ShortLivesAreUnknownToProcfsAndItSaysSo) {
    start();
    EXPECT_THAT(ctl({"status"}).out, HasSubstr("no eBPF"));
    const std::string job = submit_ready("workload churn 16");
    expect_spared(job);
    await("use without demand", [&] {
        const Json listed = row(job);
        return listed["cpu_use"] > 0.7 && listed["cpu_demand"].is_null() && listed["busy_threads"].is_null();
    });
}

TEST_F(Unprivileged, AJobThatWidensItsAffinityIsPutBackOnEveryTick) {
    start({{"policy.threads.action", "'throttle'"}});
    const std::string job = submit("workload escape 4");
    await_action(job, "throttle");
    const Json before = query({"report", job});
    watch_for(job, 5 * beat);
    const Json after = query({"report", job});
    const auto growth = [&](const char* key) { return after[key].get<double>() - before[key].get<double>(); };
    EXPECT_LT(growth("cpu_seconds") / growth("run_time_s"), 1.4);
}

class Accuracy : public Node, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(, Accuracy, testing::Values(2, 16, 200), testing::PrintToStringParamName());

TEST_P(Accuracy, EbpfIsWithinFivePercentOnEveryTick) {
    start({{"policy.threads.action", "'observe'"}, {"agent.interval", "'1s'"}});
    const int threads = GetParam();
    const std::string job = submit_ready("workload spin " + std::to_string(threads));
    await("all to have started", [&] { return row(job)["busy_threads"] > threads * 0.95; });
    for (int tick = 0; tick < 3; ++tick) {
        watch_for(job, 500ms);
        const Json listed = row(job);
        EXPECT_NEAR(listed["cpu_demand"], threads, threads * 0.05);
        EXPECT_NEAR(listed["busy_threads"], threads, threads * 0.05);
        EXPECT_NEAR(listed["cpu_use"], 0.95, 0.1);
    }
}

TEST_F(Node, ARefusedHookCostsOnlyItsOwnFeature) {
    start({{"agent.hooks_off", "['fork', 'exit', 'signal', 'oom']"}});
    const Json status = query({"status"});
    EXPECT_EQ(status["sensor"], "ebpf");
    EXPECT_THAT(strings(status["limitations"]), Contains(HasSubstr("no eBPF signal hook")));
    EXPECT_EQ(ending(submit("workload spin 16"))["reason"], "thread_oversubscription");
}

}  // namespace
}  // namespace jw::test
