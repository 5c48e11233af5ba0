#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/policy/judge.hpp"
#include "agent/policy/overrides.hpp"
#include "agent/policy/rate_limit.hpp"

namespace jw {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

/// A job of 4 CPUs and 1 GiB under the default times, with a tick of one second.
class Policing : public testing::Test {
protected:
    Policing() { policy.threads.action = Rung::kill; }

    void run(Duration time, Sample sample) {
        sample.elapsed = 1s;
        for (const Duration end = age + time; age < end;) {
            sample.held_back = last.held_back;
            last = judge.step(policy, allocation, sample, age += 1s);
            for (const Step& step : last.steps) steps.emplace_back(step.rung, step.at);
        }
    }

    static Sample cpu(double use, double busy, double crowding = 0, int busy_cpus = 4) {
        return {.cpu = CpuSample{use, busy, busy, crowding, 4, busy_cpus}};
    }

    Policy policy;
    Allocation allocation{.cpus = 4, .memory = gib(1)};
    Judge judge;
    Decision last;
    Duration age{};
    std::vector<std::pair<Rung, Duration>> steps;
};

TEST_F(Policing, EachRungIsCountedFromTheStartOfTheOffence) {
    run(100s, cpu(4, 4));
    run(10min, cpu(4, 32));
    EXPECT_THAT(steps,
                ElementsAre(Pair(Rung::warn, 161s), Pair(Rung::throttle, 221s), Pair(Rung::kill, 401s)));
}

TEST_F(Policing, TheSettingNamesTheLastRung) {
    policy.threads.action = Rung::warn;
    run(1h, cpu(4, 32));
    EXPECT_THAT(steps, ElementsAre(Pair(Rung::warn, 61s)));
    EXPECT_FALSE(last.throttle_cpu);
}

TEST_F(Policing, AQuietSecondResetsNothing) {
    for (int i = 0; i < 31; ++i) {
        run(9s, cpu(4, 16));
        run(1s, cpu(0, 0));
    }
    EXPECT_THAT(steps.back(), Pair(Rung::kill, 301s));
}

TEST_F(Policing, OneHugeBurstInThirtySecondsIsNeverKilled) {
    for (int i = 0; i < 100; ++i) {
        run(1s, cpu(4, 1000));
        run(29s, cpu(4, 4));
    }
    EXPECT_LT(steps.back().first, Rung::kill);
}

TEST_F(Policing, TwiceTheAllocationIsThrottledForItsUseAndStaysSoButIsNeverKilled) {
    run(121s, cpu(8, 8));
    run(1h, cpu(4, 8));
    EXPECT_THAT(steps, ElementsAre(Pair(Rung::warn, 61s), Pair(Rung::throttle, 121s)));
    EXPECT_TRUE(last.throttle_cpu);
    run(1min, cpu(4, 4));
    EXPECT_FALSE(last.throttle_cpu);
}

TEST_F(Policing, LongExcessUseDoesNotShortenTheWayToAKill) {
    run(1h, cpu(8, 8));
    run(4min, cpu(4, 32));
    EXPECT_EQ(steps.back().first, Rung::throttle);
}

TEST_F(Policing, WaitingAloneNeverConvicts) {
    run(1h, cpu(1, 40, 3));
    EXPECT_TRUE(last.starvation);
    run(1h, cpu(1, 40, 0, 1));
    EXPECT_TRUE(last.bad_binding && !last.starvation);
    run(1h, cpu(4, 40, 12));
    EXPECT_THAT(steps, IsEmpty());
}

TEST_F(Policing, UnknownTimeDoesNotCountAndLongUnknownLiftsAThrottle) {
    run(2min + 1s, cpu(4, 32));
    run(30s, {});
    EXPECT_TRUE(last.throttle_cpu);
    run(10min, {});
    EXPECT_FALSE(last.throttle_cpu);
    EXPECT_EQ(steps.size(), 2U);
}

TEST_F(Policing, AWarningsGraceDelaysWhatFollows) {
    policy.threads.schedule.warn_grace = 10min;
    run(1h, cpu(4, 32));
    EXPECT_THAT(steps,
                ElementsAre(Pair(Rung::warn, 61s), Pair(Rung::throttle, 661s), Pair(Rung::kill, 662s)));
}

TEST_F(Policing, TurningThePolicyOnStartsTheClocksAgain) {
    policy.threads.action = Rung::observe;
    run(1h, cpu(4, 32));
    steps.clear();
    policy.threads.action = Rung::kill;
    run(100s, cpu(4, 32));
    EXPECT_THAT(steps, ElementsAre(Pair(Rung::warn, 1h + 61s)));
}

TEST_F(Policing, MemoryNeedsTwoReadingsInARow) {
    for (int i = 0; i < 10; ++i) {
        run(1s, {.memory = gib(2)});
        run(1s, {.memory = mib(100)});
    }
    run(1s, {.memory = gib(2)});
    run(5min, {});
    run(1s, {.memory = gib(2)});
    EXPECT_THAT(steps, IsEmpty());
    run(1s, {.memory = gib(2)});
    EXPECT_THAT(steps, ElementsAre(Pair(Rung::warn, age), Pair(Rung::kill, age)));
}

TEST_F(Policing, AMemoryThrottleEndsAtItsDeadlineEvenWithoutReadings) {
    policy.memory.action = Rung::throttle;
    run(2s, {.memory = gib(2)});
    run(59s, {});
    EXPECT_TRUE(last.hold_memory);
    run(1s, {});
    EXPECT_FALSE(last.hold_memory);
    run(1h, {.memory = gib(2)});
    EXPECT_EQ(steps.size(), 2U);
}

TEST(Ceilings, WhereTheKernelEnforcesAnotherSchedulersMemoryLimitWeOnlyWarn) {
    const Settings settings{.policy = {.memory = {.action = Rung::kill, .chosen = true}}};
    Job job{.scheduler = Scheduler::slurm, .allocation = {.cpus = 1, .memory = gib(1)}};
    EXPECT_EQ(policy_for(settings, job).memory.action, Rung::kill);
    job.allocation.kernel_limits_memory = true;
    EXPECT_EQ(policy_for(settings, job).memory.action, Rung::warn);
}

TEST(Overrides, TheLastMatchWinsAndAllItsListsMustMatch) {
    Settings settings;
    settings.overrides = {{.groups = {"chem"}}, {.users = {"ann"}, .partitions = {"long"}}};
    settings.overrides[0].policy.threads.action = Rung::kill;
    settings.overrides[1].policy.threads.action = Rung::observe;
    const Owner ann{.uid = 7, .name = "ann", .group_names = {"chem"}, .looked_up = true};
    const auto action = [&](const Owner& owner, const char* partition) {
        return policy_for(settings, RecordedJob{.owner = owner, .partition = partition}).threads.action;
    };
    EXPECT_EQ(action(ann, "short"), Rung::kill);
    EXPECT_EQ(action(ann, "long"), Rung::observe);
    EXPECT_EQ(action({.uid = 8, .name = "bo", .looked_up = true}, "long"), Rung::throttle);
    EXPECT_EQ(action(ann, ""), Rung::warn) << "the partition is unknown";
}

TEST(Overrides, AUserWhoseNameIsUnknownMightBeExemptAndIsOnlyWarned) {
    const RecordedJob job{.owner = {.uid = 7, .name = "7"}};
    EXPECT_EQ(policy_for({.overrides = {{.users = {"ann"}}}}, job).memory.action, Rung::warn);
    EXPECT_EQ(policy_for({}, job).memory.action, Rung::kill);
}

TEST(OtherSchedulers, JobsAreOnlyObservedUntilTheActionIsSpelledOutAndTheAllocationKnown) {
    const Settings settings{.policy = {.threads = {.action = Rung::kill, .chosen = true}}};
    RecordedJob job{.scheduler = Scheduler::slurm};
    EXPECT_EQ(policy_for(settings, job).threads.action, Rung::observe);
    job.allocation.cpus = 2;
    EXPECT_EQ(policy_for(settings, job).threads.action, Rung::kill);
    EXPECT_EQ(policy_for(settings, job).memory.action, Rung::observe);
}

TEST(HourlyLimit, IsForEachUserAndSlides) {
    HourlyLimit limit;
    EXPECT_TRUE(limit.admit(1, 2, Instant(0min)));
    EXPECT_TRUE(limit.admit(1, 2, Instant(30min)));
    EXPECT_FALSE(limit.admit(1, 2, Instant(59min)));
    EXPECT_TRUE(limit.admit(2, 2, Instant(59min)));
    EXPECT_TRUE(limit.admit(1, 2, Instant(60min)));
    EXPECT_FALSE(limit.admit(1, 2, Instant(61min)));
}

}  // namespace
}  // namespace jw
