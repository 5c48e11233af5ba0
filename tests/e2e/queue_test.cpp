// The scheduler under the real daemon. Its rules are in the unit tests; these are about storing and carrying
// them out.

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

using Scheduling = Node;
const std::string until_go = "until [ -e go ]; do sleep 0.05; done";

TEST_F(Scheduling, AnArrayRunsEachTaskOnceAcrossACrashAndEndsAsAWhole) {
    start();
    const std::string array =
        submit("echo $SLURM_ARRAY_TASK_ID >>ran; " + until_go + "; [ $SLURM_ARRAY_TASK_ID != 5 ]",
               {"-a", "1-11:2%1", "-o", "%A_%a.out"});
    const std::string after = submit("true", {"-d", "afterany:" + array});
    const std::string if_well = submit("true", {"-d", "afterok:" + array});
    pid_in("ran");
    EXPECT_EQ(query({"why-pending", array + "_3"})["reason"], "array_limit");
    EXPECT_EQ(ctl({"cancel", array + "_7"}).status, 0);
    EXPECT_EQ(row(array)["array_tasks"], "3-5:2,9-11:2");
    stop(SIGKILL);
    launch();
    spit(path("go"), "");
    EXPECT_EQ(ending(array + "_11")["state"], "completed");
    EXPECT_EQ(ending(array)["state"], "failed");
    EXPECT_THAT(
        explanation(array),
        HasSubstr("6 tasks: 4 completed, 1 failed or killed, 1 cancelled. See agentctl why-killed 1_5"));
    EXPECT_EQ(slurp(path("ran")), "1\n3\n5\n9\n11\n");
    EXPECT_EQ(ending(after)["state"], "completed");
    EXPECT_EQ(ending(if_well)["state"], "cancelled");
    EXPECT_THAT(explanation(if_well), HasSubstr("did not end as it required"));
}

TEST_F(Scheduling, CancellingAHugeArrayEndsItsTasksAndWhatDependsOnThem) {
    start();
    const std::string array = submit("sleep 600", {"-a", "1-100000"});
    const std::string dependant = submit("true", {"-d", "afterok:" + array + "_500"});
    EXPECT_EQ(query({"status"})["pending_jobs"], 99999);
    cancel(array);
    EXPECT_EQ(verdict(array + "_2")["state"], "cancelled");
    EXPECT_EQ(verdict(array + "_77")["state"], "cancelled");
    EXPECT_EQ(ending(dependant)["state"], "cancelled");
    EXPECT_EQ(query({"jobs", "--all"}).size(), 4U);
}

TEST_F(Scheduling, WhyPendingGivesTheReasonTheJobsAndTheStart) {
    start();
    const std::string first = submit("sleep 600", {"-t", "60"});
    const std::string wide = submit("true", {"-c", "2", "-t", "5"});
    EXPECT_EQ(ending(submit("true", {"-t", "1"}))["state"], "completed") << "backfilled";
    const Json why = query({"why-pending", wide});
    EXPECT_EQ(why["reason"], "resources");
    EXPECT_THAT(strings(why["waits_for"]), ElementsAre(first));
    EXPECT_NEAR(why["expected_start_at"].get<double>(), verdict(first)["started_at"].get<double>() + 3600, 5);
    EXPECT_THAT(unwrapped(ctl({"why-pending", wide}).out), HasSubstr("it needs 2 CPUs (1 free)"));
    EXPECT_EQ(query({"partitions"})["partitions"][0]["reserved_cpus"], 2);
    EXPECT_THAT(ctl({"why-pending", first}).out, HasSubstr("is not waiting"));
}

TEST_F(Scheduling, HoldsADrainAndUsageSurviveARestartAndOnlyAnAdminOverridesThem) {
    start();
    ending(submit("sleep 1", {"-c", "2"}, nobody));
    const std::string held = submit("true", {"-H"}, nobody);
    EXPECT_THAT(ctl({"drain"}, nobody).err, HasSubstr("only an admin"));
    ctl({"drain", "new", "disks"});
    const std::string forced = submit("true", {}, nobody);
    ctl({"hold", forced});
    stop(SIGKILL);
    launch();

    EXPECT_GT(query({"shares"})["shares"][1]["cpu_seconds"], 1.9);
    EXPECT_EQ(row(held)["pending_reason"], "held");
    EXPECT_THAT(ctl({"release", held}, games).err, HasSubstr("belongs to nobody"));
    EXPECT_EQ(ctl({"release", held}, nobody).status, 0);
    EXPECT_EQ(query({"why-pending", held})["detail"], "the node is drained: new disks");
    EXPECT_THAT(ctl({"release", forced}, nobody).err, HasSubstr("only an admin"));
    EXPECT_THAT(ctl({"force", held}, nobody).err, HasSubstr("only an admin"));
    ctl({"force", forced});
    EXPECT_EQ(ending(forced)["state"], "completed");
    ctl({"resume"});
    EXPECT_EQ(ending(held)["state"], "completed");
}

TEST_F(Scheduling, ARequeuedJobRunsAgainAndKeepsItsOutput) {
    start();
    const std::string job = submit_ready("echo ready; [ \"$SLURM_RESTART_COUNT\" = 1 ] || sleep 600");
    EXPECT_EQ(ctl({"requeue", job}).status, 0);
    EXPECT_EQ(ending(job)["state"], "completed");
    EXPECT_THAT(output(job), testing::MatchesRegex("ready\n.*ready\n"));
    EXPECT_THAT(ctl({"requeue", submit("sleep 600", {"--no-requeue"})}).err, HasSubstr("--no-requeue"));
}

TEST_F(Scheduling, AJobWhosePartitionIsReloadedAwayWaitsForItsReturn) {
    const std::string both = "partition.a.default = true\npartition.b.tier = 1\n";
    start({}, both);
    const std::string job = submit("true", {"-p", "b", "-H"});
    configure({});
    reload();
    ctl({"release", job});
    EXPECT_EQ(row(job)["pending_reason"], "unavailable");
    configure({}, both);
    reload();
    EXPECT_EQ(ending(job)["state"], "completed");
}

TEST_F(Scheduling, AJobCanOpenOnlyItsOwnDevices) {
    // Copies of /dev/zero and /dev/full stand for two cards.
    ASSERT_EQ(::mknod(path("card0").c_str(), S_IFCHR | 0666, makedev(1, 5)), 0);
    ASSERT_EQ(::mknod(path("card1").c_str(), S_IFCHR | 0666, makedev(1, 7)), 0);
    start({}, fmt::format("[[device]]\nname = 'gpu'\ntype = 'k80'\nfiles = ['{}', '{}']\n", path("card0"),
                          path("card1")));
    const std::string probe =
        "for c in card0 card1; do head -c1 $c >/dev/null 2>&1 && echo $c; done; echo "
        "\"[$CUDA_VISIBLE_DEVICES]\"";
    const std::string first = submit_ready(probe + "; echo ready; sleep 600", {"--gres=gpu:k80"});
    for (const auto& [options, seen] : {std::pair{Words{"--gres=gpu"}, "card1\n[1]\n"}, {{}, "[]\n"}}) {
        const std::string job = submit(probe, options);
        ending(job);
        EXPECT_EQ(output(job), seen);
    }
    EXPECT_EQ(output(first), "card0\n[0]\nready\n");
}

TEST_F(Scheduling, PlaceAndSimulateNeedNoDaemon) {
    EXPECT_EQ(query({"place", "--topology", "pack:2 core:2 pu:2", "3", "5", "1"}),
              Json::parse(R"([{"cpuset": "0-3"}, {"cpuset": null}, {"cpuset": "4-5"}])"));
    spit(path("log"),
         "1 0 0 10 2 -1 -1 2 10 -1 1 1 1 -1 -1 -1 -1 -1\n2 0 0 10 2 -1 -1 2 10 -1 1 1 1 -1 -1 -1 -1 -1\n");
    EXPECT_EQ(query({"simulate", path("log"), "--cpus", "2", "--policy", "easy"})["max_wait_s"], 10);
    EXPECT_EQ(ctl({"simulate", path("log"), "--cpus", "2", "--policy", "best"}).status, 2);
    EXPECT_THAT(ctl({"simulate", path("log"), "--cpus", "1"}).err, HasSubstr("asks for 2 CPUs"));
}

TEST_F(Scheduling, ALongListOfTasksLosesNone) {
    start();
    Words squares;
    for (long root = 1; root <= 3000; ++root) squares.push_back(std::to_string(root * root));
    const std::string array = submit("true", {"-H", "-a", join(squares, ",")});
    stop();
    launch();
    EXPECT_EQ(query({"status"})["pending_jobs"], 3000);
    EXPECT_EQ(verdict(array + "_9000000")["state"], "pending");
}

TEST_F(Scheduling, JobsKeepTheirPlacesWhileTheNodeCannotStartAny) {
    start({{"scheduler.tmp_dir", quote(path("scratch"))}});
    const std::string job = submit("true");
    await("the reason", [&] { return row(job)["pending_reason"] == "unavailable"; });
    EXPECT_THAT(query({"why-pending", job})["detail"].get<std::string>(), HasSubstr("scheduler.tmp_dir"));
    EXPECT_THAT(unwrapped(ctl({"doctor"}).out), HasSubstr("jobs cannot be started"));
    ASSERT_EQ(run({"mkdir", "-m", "1777", path("scratch")}).status, 0);
    EXPECT_EQ(ending(job)["state"], "completed");
}

TEST_F(Scheduling, NothingStartsOnceTheSchedulerIsTurnedOff) {
    start();
    const std::string first = submit("sleep 600", {"-c", "2"});
    const std::string second = submit("true");
    configure({{"scheduler.enabled", "false"}});
    reload();
    cancel(first);
    EXPECT_EQ(query({"why-pending", second})["detail"], "scheduler.enabled is false");
}

TEST_F(Scheduling, AForcedTaskOutlivesTheDependencyOfItsArray) {
    start();
    const std::string first = submit("true", {"-H"});
    const std::string array = submit(until_go, {"-a", "1-2", "-d", "afterok:" + first});
    ctl({"force", array + "_1"});
    cancel(first);
    EXPECT_EQ(ending(array + "_2")["state"], "cancelled");
    spit(path("go"), "");
    EXPECT_EQ(ending(array + "_1")["state"], "completed");
}

TEST_F(Scheduling, AJobThatDiesOfASignalThatWasAskedForIsToldWhoAsked) {
    start();
    const std::string warned = submit("exec sleep 600", {"-t", "60s", "--signal", "B:USR1@59"});
    const std::string signalled = submit_ready("workload spin 1; exit $?");
    ctl({"cancel", "-s", "USR2", signalled});
    for (const auto& [job, words] :
         {std::pair{warned, "SIGUSR1, as the job's --signal asked"}, {signalled, "SIGUSR2, as root asked"}}) {
        EXPECT_EQ(ending(job)["reason"], "signal");
        EXPECT_THAT(explanation(job), HasSubstr(words));
    }
}

}  // namespace
}  // namespace jw::test
