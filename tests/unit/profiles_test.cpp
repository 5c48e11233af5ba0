// Each shipped profile of a site, on a machine of that site's shape.

#include "agent/os/files.hpp"
#include "agent/policy/judge.hpp"
#include "agent/policy/overrides.hpp"
#include "tests/unit/desk.hpp"
#include "topology/tasks.hpp"

namespace jw {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string profile(const std::string& name) {
    return must(read_file(JOBWARDEN_SOURCE_DIR "/packaging/profiles/" + name + ".toml"));
}

/// The harshest rung that an hour of `sample` brings a job of Slurm's with 4 CPUs and 1 GiB.
Rung fate_under(const Settings& settings, Sample sample) {
    const Job job{.scheduler = Scheduler::slurm, .owner = ann, .allocation = {.cpus = 4, .memory = gib(1)}};
    Judge judge;
    Rung worst = Rung::observe;
    sample.elapsed = 1s;
    for (Duration time = 1s; time < 1h; time += 1s) {
        for (const Step& step : judge.step(policy_for(settings, job), job.allocation, sample, time).steps)
            worst = std::max(worst, step.observed ? worst : step.rung);
    }
    return worst;
}

Sample spinning(int threads) {
    const double busy = threads;
    return {.cpu = CpuSample{.use = std::min(busy, 4.0),
                             .demand = busy,
                             .busy = busy,
                             .usable_cpus = 4,
                             .busy_cpus = 4,
                             .threads = threads}};
}

TEST(Profiles, StrictThreads) {
    Desk desk("pack:2 numa:1(memory=128GiB) core:14 pu:2", profile("strict-threads"));
    EXPECT_EQ(fate_under(desk.settings, spinning(6)), Rung::kill);
    EXPECT_EQ(fate_under(desk.settings, spinning(5)), Rung::observe);
    EXPECT_EQ(fate_under(desk.settings, {.memory = gib(2)}), Rung::kill);

    const Job& first = desk.job(desk.submit("-c 31 -L matlab:2"));
    EXPECT_EQ(first.allocation.cpus, 31);
    EXPECT_EQ(first.request.time_limit, 2h);
    EXPECT_EQ(first.request.memory, gib(62));
    EXPECT_EQ(first.request.account, "chemistry");
    EXPECT_EQ(desk.state(desk.submit("-c 2")), "cpu_cap");
    EXPECT_THAT(desk.refusal("-t 13:00:00"), HasSubstr("partition defq allows a job 12h"));
    EXPECT_THAT(desk.refusal("--mem-per-cpu 11G"), HasSubstr("allows each CPU 10 GiB"));
    EXPECT_THAT(desk.refusal("-L matlab:3"), HasSubstr("this node has 2"));
    EXPECT_THAT(desk.refusal("-A physics"), HasSubstr("not in the account"));

    // Bo has used nothing, but shares a department with Ann.
    desk.now += 1h;
    const auto of_bo = desk.submit("-p longq -c 28 -L matlab", bo);
    const auto of_cy = desk.submit("-p longq -c 28 -L matlab", cy);
    EXPECT_EQ(desk.job(of_bo).request.time_limit, 48h);
    EXPECT_DOUBLE_EQ(desk.standing(of_cy).priority.size, 2000);
    EXPECT_GT(desk.standing(of_cy).priority.fair_share, desk.standing(of_bo).priority.fair_share);
    EXPECT_GT(desk.standing(of_bo).priority.fair_share, desk.standing("2").priority.fair_share);
}

TEST(Profiles, HybridMpi) {
    Desk desk("pack:2 numa:1(memory=32GiB) core:10 pu:1", profile("hybrid-mpi"));
    EXPECT_THAT(desk.refusal("-t 3-0"), HasSubstr("QOS normal allows a job 2d"));
    const Job& hybrid = desk.job(desk.submit("-n 2 -c 10 --qos long -t 3-0 --gres=mic:1 ### a comment"));
    EXPECT_THAT(hybrid.allocation.devices, ElementsAre("mic:0"));
    for (const CpuSet& task : lay_out(desk.topology, hybrid.allocation.cpuset, {2, 10, true}))
        EXPECT_EQ(whole_sockets_of(desk.topology, task), task);
    EXPECT_EQ(desk.job(desk.submit("srun --pty")).request.time_limit, 60min);
    EXPECT_DOUBLE_EQ(desk.standing("2").priority.qos, 500);
}

TEST(Profiles, LsfSlots) {
    Desk desk("numa:1(memory=32GiB) core:8 pu:1", profile("lsf-slots"));
    EXPECT_THAT(desk.refusal("bsub -x"), HasSubstr("takes no exclusive jobs"));
    EXPECT_THAT(desk.refusal("bsub -q parallel -Is"), HasSubstr("takes no interactive jobs"));
    desk.submit("bsub -n 3 -W 100:00 -R 'rusage[mem=1000,localscratch=150000] span[hosts=1]'");
    const auto range = desk.submit("bsub -n 4,8 -W 10", bo);
    EXPECT_EQ(desk.job(range).allocation.cpus, 5);
    desk.finish(range);
    const auto scratch = desk.submit("bsub -q serial -W 10 -R rusage[localscratch=100000]");
    EXPECT_THAT(desk.standing(scratch).detail, HasSubstr("of localscratch"));
    EXPECT_EQ(desk.state(desk.submit("bsub -q serial -W 10")), "priority")
        << "it fits, but must not overtake";
    desk.finish(scratch, 0s, JobState::cancelled);
    desk.finish("4");

    const auto large = desk.submit("bsub -q parallel -x -W 10:00", cy);
    EXPECT_EQ(desk.state(desk.submit("bsub -q parallel -W 30", bo)), "running");
    const auto lengthy = desk.submit("bsub -q parallel -W 200:00", bo);
    desk.finish("6", 30min);
    EXPECT_EQ(desk.state(lengthy), "priority");
    desk.now += 24h;
    desk.pass();
    EXPECT_EQ(desk.state(lengthy), "running") << "the large job has given its slots back";
    desk.pass();
    EXPECT_TRUE(desk.standing(large).reserved);
}

TEST(Profiles, CappedSmt) {
    Topology machine = must(load_topology("pack:2 numa:1(memory=128GiB) core:14 pu:2"));
    machine.gpus = {{"k80"}, {"k80"}, {"rtx2080ti"}};
    Desk desk(machine, profile("capped-smt"));
    EXPECT_EQ(fate_under(desk.settings, spinning(56)), Rung::throttle);
    EXPECT_EQ(fate_under(desk.settings, {.io_per_second = gib(1)}), Rung::kill);

    const Job& plain = desk.job(desk.submit(""));
    EXPECT_EQ(plain.allocation.cpus, 2);
    EXPECT_EQ(plain.request.time_limit, 1min);
    EXPECT_EQ(plain.request.memory, mib(256));
    EXPECT_EQ(desk.job(desk.submit("-n 1 -c 16 -t 16:00 --mem 3G --license=spectre:200")).request.time_limit,
              16min);
    EXPECT_THAT(desk.job(desk.submit("--gres=gpu:RTX2080Ti:1")).allocation.devices, ElementsAre("gpu:2"));
    EXPECT_THAT(desk.refusal("srun --pty"), HasSubstr("no interactive jobs"));
    EXPECT_THAT(desk.refusal("-p long -c 6"), HasSubstr("partition long allows a job 4"));
    EXPECT_THAT(desk.refusal("-p long --mem 17G"), HasSubstr("16 GiB"));
    const auto array = desk.submit("-p long -t 31-0 -a 1-20");
    EXPECT_EQ(desk.standing(array).detail, "partition long allows each user 10 running jobs");
    EXPECT_THAT(desk.refusal("-p long"), HasSubstr("20 submitted jobs"));
}

TEST(Profiles, Workgroups) {
    Desk desk("pack:2 numa:1(memory=96GiB) core:18 pu:1", profile("workgroups"));
    const auto filler = desk.submit("--tasks-per-node=36 --tmp=24G", cy);
    EXPECT_EQ(desk.job(filler).request.memory, gib(36));
    const auto earlier = desk.submit("-n 20", cy);
    desk.now += 10min;
    const auto within = desk.submit("-n 18 --partition=_workgroup_ --nice=9999");
    const auto beyond = desk.submit("-n 18 --partition=_workgroup_ --nice=9999 -t 2:00:00");
    EXPECT_EQ(desk.job(within).request.partition, "chemistry");
    EXPECT_THAT(desk.refusal("-p _workgroup_", cy), HasSubstr("has a workgroup partition"));
    EXPECT_THAT(desk.refusal("-p chemistry", bo), HasSubstr("not open to bo"));
    EXPECT_THAT(desk.refusal("--tmp 1T"), HasSubstr("of tmp"));
    desk.finish(filler);
    EXPECT_EQ(desk.state(within), "running");
    EXPECT_EQ(desk.state(earlier), "resources");
    EXPECT_EQ(desk.state(beyond), "priority");
    EXPECT_EQ(named(desk.queue->partitions(desk.now), "chemistry")->running_cpus, 18);
}

}  // namespace
}  // namespace jw
