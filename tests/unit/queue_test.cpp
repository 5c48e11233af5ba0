#include <filesystem>

#include "agent/os/files.hpp"
#include "agent/sched/simulation.hpp"
#include "tests/unit/desk.hpp"

namespace jw {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string eight = "numa:1(memory=16GiB) core:8 pu:1";

TEST(Backfill, FillsAGapOnlyWithWhatEndsInTimeOrTakesSpareCpus) {
    Desk desk(eight);
    const auto first = desk.submit("-c 4 -t 60");
    const auto wide = desk.submit("-c 7 -t 60");
    const WallTime promised = desk.now + 1h;
    desk.now += 1s;
    EXPECT_EQ(desk.state(desk.submit("-c 2 -t 61")), "priority");
    EXPECT_EQ(desk.state(desk.submit("-c 2 -t 59")), "running");
    EXPECT_EQ(desk.state(desk.submit("-c 1")), "running") << "the wide job leaves one CPU over";
    EXPECT_EQ(desk.state(desk.submit("-c 1")), "priority");
    const Standing standing = desk.standing(wide);
    EXPECT_TRUE(standing.reserved);
    EXPECT_EQ(standing.expected_start, promised);
    EXPECT_EQ(standing.detail, "it needs 7 CPUs (1 free)");
    EXPECT_THAT(standing.waits_for, ElementsAre(first, "4"));
    EXPECT_EQ(desk.standing("3").expected_start, promised + 1h);
}

TEST(Backfill, ADeeperReservationProtectsTheSecondJobToo) {
    for (const auto& [depth, outcome] : {std::pair{1, "running"}, {2, "priority"}}) {
        Desk desk(eight, fmt::format("scheduler.reservation_depth = {}", depth));
        for (const char* options : {"-c 6 -t 60", "-c 6 -t 60", "-c 8 -t 60"}) desk.submit(options);
        EXPECT_EQ(desk.state(desk.submit("-c 2 -t 600")), outcome);
    }
}

TEST(Backfill, TimeMinShortensAJobToTheGap) {
    Desk desk(eight);
    desk.submit("-c 4 -t 60");
    desk.submit("-c 8 -t 60");
    EXPECT_EQ(desk.state(desk.submit("-t 600 --time-min 90")), "priority");
    EXPECT_EQ(desk.job(desk.submit("-t 600 --time-min 30")).request.time_limit, 1h);
}

TEST(Queue, BooksMemoryLicencesAndTheWholeNode) {
    Desk desk(eight, "resource.matlab.count = 2");
    const auto first = desk.submit("--mem 10G -L matlab:2 -t 10");
    EXPECT_EQ(desk.standing(desk.submit("--mem 10G -t 10")).detail, "it needs 10 GiB of memory (6 GiB free)");
    EXPECT_EQ(desk.standing(desk.submit("-L matlab -t 10")).detail, "it needs 1 of matlab (0 free)");
    const auto alone = desk.submit("--exclusive -t 10");
    for (const std::string& id : {first, std::string("2"), std::string("3")}) desk.finish(id);
    EXPECT_EQ(desk.job(alone).allocation.cpus, 8);
}

TEST(Queue, RefusesWhatCanNeverRunWithTheLimitThatItBreaks) {
    Desk desk("numa:1(memory=16GiB) core:8 pu:2",
              "scheduler.max_jobs = 1\n[partition.p]\nper_user.cpus = 5\nusers = ['ann']");
    EXPECT_EQ(desk.refusal("-c 17"), "the job asks for 17 CPUs, but this node has 16");
    EXPECT_EQ(desk.refusal("-c 5"),
              "the job asks for 6 CPUs in whole cores, but partition p allows each user 5");
    EXPECT_THAT(desk.refusal("--gres gpu"), HasSubstr("has no \"gpu\""));
    EXPECT_THAT(desk.refusal("-N 2"), HasSubstr("beside Slurm"));
    EXPECT_THAT(desk.refusal("-n 8 --ntasks-per-node 4"), HasSubstr("2 nodes"));
    EXPECT_THAT(desk.refusal("-a 1-100001"), HasSubstr("from 1 to 100000"));
    EXPECT_THAT(desk.refusal("--nice=-5"), HasSubstr("only root"));
    EXPECT_EQ(desk.refusal("", bo), "partition p is not open to bo");
    desk.submit("");
    EXPECT_THAT(desk.refusal(""), HasSubstr("the queue is full"));
}

TEST(Queue, AUserWhoFillsItOrTheDiskShutsOutNobodyElse) {
    Desk desk(eight, "scheduler.max_jobs = 2");
    desk.submit("-H");
    Job& large = desk.job(desk.submit("-H"));
    EXPECT_THAT(desk.refusal(""), HasSubstr("the queue is full"));
    EXPECT_EQ(desk.refusal("", bo), "accepted");

    desk.settings.scheduler.max_jobs = 100;
    large.launch_size = gib(1);
    desk.restart();
    EXPECT_THAT(desk.queue->check_room({.owner = ann, .launch_size = {1}}).error().message(),
                HasSubstr("would pass 1 GiB"));
    EXPECT_TRUE(desk.queue->check_room({.owner = bo, .launch_size = {1}}));
}

TEST(Queue, AnArrayRunsItsTasksInOrderUpToItsLimit) {
    Desk desk(eight);
    desk.submit("-a 1-99999:2%2");
    EXPECT_EQ(desk.state("1"), "array_limit");
    EXPECT_EQ(desk.queue->waiting(), 49998);
    desk.finish("1_3");
    EXPECT_EQ(desk.state("1_5"), "running");
    EXPECT_EQ(desk.job("1").array->waiting, "7-99999:2");
}

TEST(Queue, DependenciesStartOrDoomAJob) {
    Desk desk(eight);
    desk.submit("");
    for (const char* condition :
         {"after:1", "afterok:1", "afternotok:1", "afterany:1", "afterok:3", "afterok:1?afternotok:1"})
        desk.submit(fmt::format("-d {}", condition));
    EXPECT_EQ(desk.state("2"), "running");
    EXPECT_THAT(desk.standing("3").waits_for, ElementsAre("1"));
    desk.finish("1", 1s, JobState::failed);
    desk.pass();
    std::vector<std::string> states;
    for (const char* id : {"3", "4", "5", "6", "7"}) states.push_back(desk.state(id));
    EXPECT_THAT(states, ElementsAre("cancelled", "running", "running", "cancelled", "running"));
}

TEST(Queue, ASingletonWaitsOnlyForItsOwnUsersNamesakes) {
    Desk desk(eight);
    desk.submit("-J chain -d singleton");
    EXPECT_EQ(desk.state(desk.submit("-J chain -d singleton")), "dependency");
    EXPECT_EQ(desk.state(desk.submit("-J chain -d singleton", bo)), "running");
    desk.finish("1");
    EXPECT_EQ(desk.state("2"), "running");
}

TEST(Queue, AForcedJobPassesHoldsCapsAndADrainButTakesNobodysCpus) {
    Desk desk(eight, "scheduler.per_user.running_jobs = 1");
    desk.submit("-c 4");
    desk.queue->drain("repairs");
    EXPECT_EQ(desk.state(desk.submit("", bo)), "drained");
    for (const auto& [options, outcome] : {std::pair{"-H -c 4", "running"}, {"-b now+1hour", "resources"}}) {
        Job& job = desk.job(desk.submit(options));
        job.queued.forced = true;
        desk.add(job);
        desk.pass();
        EXPECT_EQ(desk.state(job.ref().str()), outcome);
    }
}

TEST(Queue, AJobThatItsUsersSmallerOnesKeepUnderACapGetsItsTurn) {
    Desk desk(eight, "scheduler.per_user.cpus = 4");
    std::string small = desk.submit("-t 600");
    const auto large = desk.submit("-c 4 -t 600");
    for (int hour = 0; hour < 30 && desk.state(large) != "running"; ++hour)
        desk.finish(std::exchange(small, desk.submit("-t 600")), 1h);
    EXPECT_EQ(desk.state(large), "running");
}

TEST(FairShare, TheLighterUserGoesFirstUntilUsageHasDecayed) {
    Desk desk(eight, "priority.half_life = '1h'");
    const auto heavy = desk.submit("-c 8 -t 120");
    const auto again = desk.submit("-c 8 -t 60");
    const auto light = desk.submit("-c 8 -t 60", bo);
    desk.finish(heavy, 1h);
    EXPECT_EQ(desk.state(light), "running");
    EXPECT_DOUBLE_EQ(desk.standing(again).priority.fair_share, 250) << "all the usage on half the shares";
    EXPECT_NEAR(desk.queue->shares(desk.now).at(1).cpu_seconds, 8 * 3600 * 0.7213, 2);
    EXPECT_NEAR(desk.queue->shares(desk.now + 2h).at(1).cpu_seconds, 8 * 3600 * 0.7213 / 4, 2);
}

TEST(Indices, AreKeptAsRunsInOrder) {
    Indices tasks = must(Indices::parse("20,1-10:3,4,5"));
    EXPECT_EQ(tasks.str(), "1,4-5,7,10,20");
    tasks = must(Indices::parse("0-9:3"));
    tasks.erase(3);
    EXPECT_EQ(tasks.str(), "0,6-9:3");
    for (const char* bad : {"5-1", "1-", "-1", "1-9:0", "a", "0-99999999", "1-2147483647"})
        EXPECT_FALSE(Indices::parse(bad)) << bad;
}

TEST(Simulation, FollowsTheLogsRulesAndNamesABadLine) {
    // Three jobs on 4 CPUs, of which the last can be backfilled; one without a width; one that overruns its
    // limit.
    const std::string tail = " -1 1 1 1 -1 -1 -1 -1 -1\n";
    const auto log =
        must(parse_swf("; a comment\n1 0 0 100 3 -1 -1 -1 100" + tail + "2 0 0 100 1 -1 -1 4 100" + tail +
                           "3 0 0 500 1 -1 -1 1 50" + tail + "4 0 0 9 -1 -1 -1 -1 9" + tail,
                       "log"));
    EXPECT_EQ(simulate(log, 4, settings_for(TextbookPolicy::fcfs), [](std::size_t) {}).max_wait, 200s);
    const Simulated easy = simulate(log, 4, settings_for(TextbookPolicy::easy), [](std::size_t) {});
    EXPECT_EQ(easy.jobs, 3);
    EXPECT_DOUBLE_EQ(easy.mean_bounded_slowdown, 4.0 / 3);
    EXPECT_EQ(simulate(log, 3, {}, [](std::size_t) {}).refused, 1);
    EXPECT_THAT(parse_swf(";\n\n1 2 3\n", "log").error().message(), HasSubstr("log:3: a job has 18 fields"));
}

TEST(Simulation, MeetsThePublishedFiguresOnTheKthLog) {
    const std::string file = JOBWARDEN_SOURCE_DIR "/../shared/data/traces/KTH-SP2.swf";
    if (!std::filesystem::exists(file)) GTEST_SKIP() << "needs " << file;
    const auto log = must(parse_swf(must(read_file(file)), file));
    const Simulated easy = simulate(log, 100, settings_for(TextbookPolicy::easy), [](std::size_t) {});
    const Simulated ours = simulate(log, 100, {}, [](std::size_t) {});
    EXPECT_EQ(easy.jobs, 28481);
    EXPECT_NEAR(easy.mean_bounded_slowdown, 92.58, 92.58 * 0.03);
    EXPECT_LE(ours.mean_bounded_slowdown, 60);
    EXPECT_LE(ratio(ours.max_wait, easy.max_wait), 1.5);
}

TEST(Ranges, GrowByWholeTasks) {
    Desk desk(eight);
    desk.submit("-c 1");
    const Request& granted = desk.job(desk.submit("-n 1 -c 2 --max-tasks 4")).request;
    EXPECT_EQ(std::pair(granted.tasks, granted.cpus), std::pair(3, 6));
}

TEST(Arrays, OfSingletonsRunOneTaskAtATime) {
    Desk desk(eight);
    EXPECT_EQ(desk.state(desk.submit("-a 1-3 -d singleton")), "array_limit");
    EXPECT_EQ(desk.queue->waiting(), 2);
}

}  // namespace
}  // namespace jw
