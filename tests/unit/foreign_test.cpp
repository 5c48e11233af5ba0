// Other schedulers' layouts and answers. The LSF and PBS texts are written to those systems' formats, not
// captured from them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/base/text.hpp"
#include "agent/config/config.hpp"
#include "agent/explain/story.hpp"
#include "agent/foreign/facts.hpp"
#include "agent/foreign/layout.hpp"
#include "agent/os/files.hpp"
#include "agent/policy/ending.hpp"
#include "topology/discover.hpp"

namespace jw {
namespace {

using testing::ElementsAre;

const Settings& shipped() {
    static const Settings settings = parse_settings("", "")->settings;
    return settings;
}

std::string scontrol(const std::string& head, const std::string& name) {
    return "JobId=" + head + " JobName=" + name +
           "\n   UserId=ann(2001) GroupId=lab(300) MCS_label=N/A\n   JobState=RUNNING Reason=None\n"
           "   Requeue=1 BatchFlag=1 ExitCode=0:0\n   RunTime=1-00:01:05 TimeLimit=2-00:00:00\n   "
           "Partition=main\n"
           "   NodeList=n[08-11]\n   BatchHost=n08\n   NumNodes=4 NumCPUs=14\n"
           "     Nodes=n[08-09,11] CPU_IDs=0-3 Mem=4000 GRES=\n     Nodes=n10 CPU_IDs=2,5 Mem=2000 GRES=\n"
           "   MinCPUsNode=1 MinMemoryCPU=1000M\n   StdErr=/home/ann/my run.out\n\n";
}

TEST(Layouts, NameTheJobInEverySchedulersPath) {
    const std::vector<std::array<std::string, 3>> paths{
        {"/slurm/uid_7/job_42/step_0/task_1", "42", ""},
        {"/slurm_n1/uid_7/job_42/step_batch", "42", "n1"},
        {"/system.slice/gpu_a1_slurmstepd.scope/job_42/step_0/user/task_0", "42", "gpu_a1"},
        {"/slurm.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0/slurm", "", ""},
        {"/lsf/c1/job.42[2].991.1700000000/leaf", "42[2]", ""},
        {"/pbs_jobs.service/jobid/7.head.example.org", "7.head.example.org", ""},
        {"/torque/8.head", "8.head", ""}};
    for (const auto& [path, id, node] : paths) {
        const Placement place = place_cgroup(path, shipped().layouts);
        EXPECT_EQ(place.kind, Placement::Kind::job) << path;
        EXPECT_EQ(place.id + "|" + place.node, fmt::format("{}|{}", id, node));
    }
}

TEST(Layouts, MatchOnlyFromTheRootAndNoticeANameThatTheyDoNotKnow) {
    const auto kind = [](const char* path) { return place_cgroup(path, shipped().layouts).kind; };
    EXPECT_EQ(kind("/user.slice/user-7.slice/user@7.service/system.slice/slurmstepd.scope/job_1"),
              Placement::Kind::elsewhere);
    EXPECT_EQ(kind("/system.slice/slurmstepd.scope/system"), Placement::Kind::elsewhere);
    EXPECT_EQ(kind("/system.slice/slurmd.service"), Placement::Kind::elsewhere);
    EXPECT_EQ(kind("/system.slice/slurmstepd.scope/alloc-9/task"), Placement::Kind::unknown_layout);
    EXPECT_EQ(kind("/torque/--all"), Placement::Kind::unknown_layout);
}

TEST(Layouts, ATitleGivesItsJobAndAValueIsNeverExpandedAgain) {
    EXPECT_EQ(job_in_title("slurmstepd: [77.extern stepmgr]"), "77");
    EXPECT_EQ(job_in_title("/usr/sbin/slurmstepd"), std::nullopt);
    EXPECT_THAT(fill_in({"{text}", "-j{id}", "{other}"}, {{"id", "7"}, {"text", "{id}"}}),
                ElementsAre("{id}", "-j7", "{other}"));
}

TEST(Scontrol, GivesThisNodesShareOfAJob) {
    const JobFacts facts = *parse_scontrol(scontrol("12", "my job"), "12", "n10");
    EXPECT_EQ(facts.name, "my job");
    EXPECT_EQ(facts.cpu_ids.str(), "2,5");
    EXPECT_EQ(facts.memory, mib(2000));
    EXPECT_EQ(facts.owner->uid, 2001U);
    EXPECT_EQ(facts.run_time, 24h + 65s);
    EXPECT_EQ(facts.error_file, "/home/ann/my run.out");
    EXPECT_TRUE(facts.running && !facts.script_here);
    EXPECT_EQ(parse_scontrol(scontrol("12", "x"), "12", "n09")->slots, 4);
    EXPECT_EQ(parse_scontrol(scontrol("12", "x"), "12", "n9")->slots, 0);
    EXPECT_EQ(
        parse_scontrol(replace_all(scontrol("12", "x"), "MinMemoryCPU=1000M", "MinMemoryNode=0"), "12", "n10")
            ->memory,
        std::nullopt);
}

TEST(Scontrol, PicksTheOneTaskThatHasItsArraysId) {
    const std::string answer =
        scontrol("13 ArrayJobId=12 ArrayTaskId=3", "x") + scontrol("12 ArrayJobId=12 ArrayTaskId=4", "x");
    EXPECT_EQ(parse_scontrol(answer, "12", "n10")->id, "12_4");
}

TEST(Scontrol, AJobsNameCannotStateAFact) {
    const JobFacts facts = *parse_scontrol(
        scontrol("12", "x ArrayJobId=9 ArrayTaskId=1 UserId=root(0)\n Nodes=n10 CPU_IDs=0-63 Mem=9"), "12",
        "n10");
    EXPECT_EQ(facts.id, "12");
    EXPECT_FALSE(facts.owner);
    EXPECT_EQ(facts.slots, 0);
    EXPECT_FALSE(
        parse_scontrol(scontrol("12", "x\nJobId=12 ArrayJobId=9 ArrayTaskId=1 JobName=y"), "12", "n10"));
}

TEST(Scontrol, CpuIdsCountCoreByCoreWhateverTheKernelsNumbers) {
    const Topology machine = *load_topology("pack:2 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)");
    EXPECT_EQ(map_slurm_cpus(CpuSet({0, 1}), 8, machine)->str(), "0,4");
    EXPECT_EQ(map_slurm_cpus(CpuSet({0, 1}), 4, machine)->str(), "0-1,4-5");
    EXPECT_EQ(map_slurm_cpus(CpuSet({0, 1}), 64, machine), std::nullopt);
}

TEST(Sacct, GivesAnEndingAndANameWithBars) {
    const JobFacts facts = *parse_sacct("12_4|CANCELLED by 2001|0:15|65|2001|ann|n1|main|01:00:00|a|b\n");
    EXPECT_EQ(facts.ended_by, Reason::cancelled);
    EXPECT_EQ(facts.name, "a|b");
    EXPECT_FALSE(parse_sacct(""));
}

TEST(Bjobs, CountsThisHostsSlotsInEitherForm) {
    const auto parse = [](const std::string& fields) {
        return parse_bjobs(R"({"RECORDS":[{)" + fields + "}]}", "7", "n1");
    };
    EXPECT_EQ(parse(R"("ALLOC_SLOT":"n1.example.org:n1.example.org:n11")")->slots, 2);
    EXPECT_EQ(parse(R"("ALLOC_SLOT":"4*n2:3*n1")")->slots, 3);
    EXPECT_EQ(parse(R"("STAT":"EXIT","EXIT_CODE":"140","EXIT_REASON":"TERM_RUNLIMIT")")->ended_by,
              Reason::time_limit);
    EXPECT_FALSE(parse(R"("ERROR":"Job <7> is not found")"));
    EXPECT_FALSE(parse_bjobs("LSF is down. Please wait ...", "7", "n1"));
}

TEST(Qstat, AddsUpChunksAndReadsTorquesRanges) {
    const auto parse = [](const std::string& lines) {
        return *parse_qstat("Job Id: 7.head\n" + lines, "7.head", "n1");
    };
    const JobFacts pbs =
        parse("    exec_vnode = (n1[0]:ncpus=2:mem=1gb+n1[1]:ncp\n\tus=1:mem=1gb)+(n10:ncpus=8:mem=9gb)\n");
    EXPECT_EQ(pbs.slots, 3);
    EXPECT_EQ(pbs.memory, gib(2));
    EXPECT_EQ(parse("    exec_host = n1/0-2,5+n2/0+n1/7\n").slots, 5);
    EXPECT_EQ(parse("    job_state = F\n    Exit_status = 265\n").exit.signal, 9);
}

TEST(Story, IsLedByTheNodeThatHasTheCauseAndLeavesOutAnEarlierRun) {
    const WallTime start(1000h);
    const Job bystander{.node = "n1", .reason = Reason::cancelled, .submitted = start, .ended = start + 1h};
    const Job culprit{
        .node = "n2", .reason = Reason::thread_oversubscription, .submitted = start, .ended = start + 2h};
    const Job requeued{
        .node = "n3", .reason = Reason::memory_limit, .ended = start - 1h, .scheduler_state = "PENDING"};
    const Story story = tell_story({bystander, requeued, culprit}, "verdict_dir");
    EXPECT_EQ(story.lead.node, "n2");
    EXPECT_EQ(story.others.size(), 1U);
}

TEST(TaskProlog, PresetsWhatTheDaemonDoes) {
    const std::string script = *read_file(JOBWARDEN_SOURCE_DIR "/packaging/slurm-task-prolog.sh");
    for (const Runtime& runtime : shipped().runtimes) {
        for (const std::string& name : runtime.presets) EXPECT_THAT(script, testing::HasSubstr(" " + name));
    }
}

TEST(Services, AreKnownInAnySliceButTheUsersAndNotByAPartOfTheirName) {
    for (const char* path : {"/system.slice/slurmrestd.service",
                             "/web.slice/web-a.slice/sshfs-data.service/x", "/machine.slice/libpod-1.scope"})
        EXPECT_TRUE(is_a_service(path)) << path;
    for (const char* path :
         {"/", "/system.slice/ssh.service", "/system.slice/system-sshd.slice/sshd@1.service",
          "/system.slice/n1_slurmstepd.scope/system", "/user.slice/user-1.slice/user@1.service/a.service",
          "/mine/system.slice/a.service"})
        EXPECT_FALSE(is_a_service(path)) << path;
}

TEST(Answers, TellOfAJobThatHasTheWholeNode) {
    EXPECT_TRUE(parse_bjobs(R"({"RECORDS":[{"EXCLUSIVE":"Y"}]})", "7", "n1")->exclusive);
    EXPECT_TRUE(parse_qstat("Job Id: 7\n    Resource_List.place = scatter:exclhost\n", "7", "n1")->exclusive);
    EXPECT_FALSE(parse_qstat("Job Id: 7\n    Resource_List.place = pack\n", "7", "n1")->exclusive);
}

TEST(Answers, ASchedulersOwnMemoryCheckIsNoOomKillAndAnOutsideSignalIsNoCancellation) {
    Job job{.id = "7", .scheduler = Scheduler::pbs};
    apply_ending(*parse_qstat("Job Id: 7\n    job_state = F\n    Exit_status = -27\n", "7", "n1"), job);
    EXPECT_EQ(judge_ending(job).reason, Reason::memory_limit);
    EXPECT_FALSE(job.evidence.oom);
    EXPECT_EQ(
        parse_bjobs(R"({"RECORDS":[{"STAT":"EXIT","EXIT_REASON":"job killed by a signal external to LSF"}]})",
                    "7", "n1")
            ->ended_by,
        Reason::none);
}

}  // namespace
}  // namespace jw
