#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "agent/base/text.hpp"
#include "agent/config/config.hpp"
#include "agent/explain/details.hpp"
#include "agent/explain/notices.hpp"
#include "agent/explain/pages.hpp"
#include "agent/explain/request.hpp"
#include "agent/explain/runtimes.hpp"
#include "agent/policy/ending.hpp"

namespace jw {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<Runtime>& runtimes() {
    static const std::vector<Runtime> all = parse_settings("", "")->settings.runtimes;
    return all;
}

Job offender(int cpus, const Culprit& culprit) {
    Job job{.id = "42",
            .node_cpus = 56,
            .request = {.name = "fit.sh", .cpus = cpus, .memory = gib(4), .time_limit = 2h},
            .state = JobState::killed,
            .reason = Reason::thread_oversubscription,
            .run_time = 7min,
            .allocation = {.cpus = cpus, .memory = gib(4)},
            .findings = {Finding::thread_oversubscription}};
    job.evidence = {.oversubscription = CpuEvidence{2min, 5min, 2, 16, 16}, .culprits = {culprit}};
    job.steps = {
        {Rung::warn, job.reason, 3min}, {Rung::throttle, job.reason, 4min}, {Rung::kill, job.reason, 7min}};
    for (int second = 0; second < 420; ++second) {
        const double busy = second < 120 ? 1 : 16;
        job.usage.add({1s, CpuSample{std::min(busy, 2.0), busy, busy}, mib(700)});
    }
    job.usage.add(MemoryUse{.heap = mib(700)});
    return job;
}

TEST(WhyKilled, TellsTheWholeStoryOnOneScreen) {
    const ProcessFacts facts{.libraries = {"libgomp.so.1", "libopenblas.so.0"},
                             .busy_threads = {{"python3", "libopenblas.so.0"}}};
    const Job job = offender(2, {"python3", 812, 1, 16, false, match_threads(facts, runtimes())});
    EXPECT_EQ(why_killed_page(tell_story({job}, "daemon"), Charset::ascii),
              R"(Job 42 (fit.sh) was killed after 7m: it kept 16 threads busy on 2 CPUs.

            asked      used                            0s                    7m
  CPUs      2          2.0; 16.0 busy threads          ______.#################
  Memory    4 GiB      700 MiB at its peak             ........................
  Time      2h         7m
  Busy      python3 (pid 812): 16 busy threads, started by OpenBLAS
  Actions   warned at 3m, throttled at 4m, killed at 7m

What to change
  Limit OpenBLAS to 2 threads, in the script before the program starts.
      export OPENBLAS_NUM_THREADS=2
  Or ask for the CPUs that it uses:
      agentctl submit -c 16 ...
)");
}

TEST(Advice, ForNestedPoolsDividesTheCpusAmongTheWorkers) {
    const auto openmp = match_threads({.busy_threads = {{"a.out", "libgomp.so.1"}}}, runtimes());
    EXPECT_THAT(advise(offender(8, {"a.out", 1, 2, 32, false, openmp}))[0].lines,
                ElementsAre("export OMP_NUM_THREADS=4"));
    const auto too_many = advise(offender(2, {"a.out", 1, 4, 16, false, openmp}));
    EXPECT_THAT(too_many[0].lines, ElementsAre("export OMP_NUM_THREADS=1"));
    EXPECT_THAT(too_many[1].text, HasSubstr("at most 2 processes"));
}

TEST(Advice, DoesNotOfferAVariableThatIsAlreadyRight) {
    const auto openmp = match_threads(
        {.variables = {{"OMP_NUM_THREADS", 2}}, .busy_threads = {{"a.out", "libgomp.so.1"}}}, runtimes());
    const Advice advice = advise(offender(2, {"a.out", 1, 1, 16, false, openmp}))[0];
    EXPECT_THAT(advice.text, HasSubstr("OMP_NUM_THREADS is already 2"));
    EXPECT_TRUE(advice.lines.empty());
}

TEST(Advice, NamesAVariableThatOverridesTheOwnersOwn) {
    const ProcessFacts facts{.libraries = {"libiomp5.so", "libmkl_rt.so.2"},
                             .variables = {{"OMP_NUM_THREADS", 2}, {"MKL_NUM_THREADS", 16}},
                             .busy_threads = {{"python", "libiomp5.so"}}};
    EXPECT_THAT(advise(offender(2, {"python", 1, 1, 16, false, match_threads(facts, runtimes())}))[0].lines,
                ElementsAre("export OMP_NUM_THREADS=2", "export MKL_NUM_THREADS=2"));
}

TEST(Advice, RecognisesRuntimesByThreadNameAndBySection) {
    EXPECT_EQ(match_threads({.busy_threads = {{"polars-3", "polars.abi3.so"}}}, runtimes())->name, "polars");
    EXPECT_TRUE(
        match_threads({.sections = {".go.buildinfo"}, .busy_threads = {{"tool", ""}}}, runtimes())->certain);
    EXPECT_EQ(match_threads({.libraries = {"libc.so.6"}, .busy_threads = {{"tool", "tool"}}}, runtimes()),
              std::nullopt);
}

TEST(Advice, SpeaksEachSchedulersSyntax) {
    const Suggestion next{4, mib(1536), 90min};
    EXPECT_THAT(request_lines(Scheduler::jobwarden, next),
                ElementsAre("agentctl submit -c 4 --mem 1536M -t 1:30:00 ..."));
    EXPECT_THAT(request_lines(Scheduler::slurm, next),
                ElementsAre("#SBATCH --cpus-per-task=4", "#SBATCH --mem=1536M", "#SBATCH --time=1:30:00"));
    EXPECT_THAT(request_lines(Scheduler::lsf, {.time = 90min}), ElementsAre("#BSUB -W 1:30"));
    EXPECT_THAT(request_lines(Scheduler::pbs, {.memory = gib(2)}), ElementsAre("#PBS -l mem=2048mb"));
}

TEST(Advice, NeverAsksForMoreMemoryThanTheNodeHasOrLessThanASpikeNeeded) {
    Job job{.node_memory = gib(6),
            .state = JobState::killed,
            .reason = Reason::memory_limit,
            .allocation = {.memory = gib(4)}};
    EXPECT_EQ(next_request(job).memory, gib(6));
    job.allocation.memory = gib(6);
    EXPECT_THAT(advise(job)[0].text, HasSubstr("all that this node has"));

    job = {
        .state = JobState::completed,
        .usage = {.memory_at_peak = MemoryUse{.heap = mib(10)}, .cache_peak = gib(1), .kernel_peak = gib(3)}};
    EXPECT_EQ(next_request(job).memory, mib(2560));
}

TEST(Ending, FollowsTheEvidenceAndNeverGuesses) {
    struct Case {
        const char* story;
        Exit exit;
        Evidence evidence;
        std::optional<Stop> stop;
        Ending expected;
    };
    const Death child_killed{.pid = 8, .signal = SIGKILL, .sender = Sender{.pid = 99}};
    const OomRecord oom{.kills = 1, .victims = {{"worker", 7}}};
    const Stop overdue{Reason::time_limit};
    const std::vector<Case> cases{
        {"exit 137 alone", {.code = 137}, {}, {}, {JobState::failed, Reason::none}},
        {"137 after children, all seen",
         {.code = 137, .had_children = true},
         {.saw_every_death = true},
         {},
         {JobState::failed, Reason::none}},
        {"137 after children, not seen",
         {.code = 137, .had_children = true},
         {},
         {},
         {JobState::failed, Reason::unknown}},
        {"137 from a killed child",
         {.code = 137},
         {.deaths = {child_killed}},
         {},
         {JobState::killed, Reason::signal}},
        {"139 beside a killed child",
         {.code = 139},
         {.deaths = {child_killed}},
         {},
         {JobState::failed, Reason::none}},
        {"an OOM, then exit 0", {.code = 0}, {.oom = oom}, {}, {JobState::completed, Reason::memory_limit}},
        {"an OOM, then someone's kill",
         {.pid = 8, .signal = SIGKILL},
         {.oom = oom, .deaths = {child_killed}},
         {},
         {JobState::killed, Reason::signal}},
        {"exit 0 in a trap on our TERM",
         {.code = 0, .after_stop = true},
         {},
         overdue,
         {JobState::killed, Reason::time_limit}},
        {"finished just before our TERM", {.code = 0}, {}, overdue, {JobState::completed, Reason::none}},
        {"no status at all", {}, {}, {}, {JobState::failed, Reason::unknown}}};
    for (const Case& one : cases) {
        EXPECT_EQ(judge_ending({.evidence = one.evidence, .stop = one.stop, .exit = one.exit}), one.expected)
            << one.story;
    }
}

TEST(Requests, DivideTheirCpusAmongTheTasks) {
    Job job{.request = {.cpus = 32, .tasks = 8}, .findings = {Finding::idle_cpus}};
    job.usage.add({1s, CpuSample{.use = 10}});
    EXPECT_THAT(request_lines(Scheduler::slurm, next_request(job)), ElementsAre("#SBATCH --cpus-per-task=2"));
    EXPECT_THAT(request_lines(Scheduler::jobwarden, next_request(job)),
                ElementsAre("agentctl submit -n 8 -c 2 ..."));
}

TEST(Details, DoNotClearAJobThatWasPastItsLimitWhenTheNodeRanOut) {
    Job job{.reason = Reason::node_out_of_memory,
            .allocation = {.memory = gib(1)},
            .evidence = {.oom = OomRecord{OomScope::node, 1}}};
    const auto is_cleared = [&](Bytes held) {
        job.evidence.memory = {.use = {.heap = held}};
        return std::ranges::count(details(job), "Fault", &Detail::label) == 1;
    };
    EXPECT_TRUE(is_cleared(mib(500)));
    EXPECT_FALSE(is_cleared(gib(60)));
    EXPECT_THAT(advise(job).at(0).text, HasSubstr("more memory"));
}

}  // namespace
}  // namespace jw
