// Two promises over generated histories. A small model of a CPU scheduler, which knows nothing of the policy,
// turns what a job wants and what its neighbours take into samples.

#include <gtest/gtest.h>

#include <random>

#include "agent/policy/judge.hpp"

namespace jw {
namespace {

constexpr unsigned seeds = 400;

class World {
public:
    explicit World(unsigned seed) : random_(seed) {
        allocation.cpus = 1 << pick(0, 5);
        allocation.bound = chance(0.5);
        allocation.memory = gib(1);
        tick = pick(1, 8) * 250ms;
        Schedule& schedule = policy.threads.schedule;
        schedule.warn_after = pick(4, 60) * tick;
        schedule.throttle_after = schedule.warn_after + pick(1, 60) * tick;
        schedule.kill_after = schedule.throttle_after + pick(1, 120) * tick;
        policy.threads.action = Rung::kill;
    }

    int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
    double between(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }
    bool chance(double p) { return between(0, 1) < p; }

    /// `threads` want `need` CPUs in all, and neighbours take `taken` of the job's share. Threads that get
    /// less than they need fall behind, and then all of them wait all the time.
    CpuSample schedule(double need, int threads, double taken) {
        const double reach = allocation.bound || last.throttle_cpu ? allocation.cpus : 4.0 * allocation.cpus;
        const double room = taken > 0 ? allocation.cpus - taken : reach;
        const double use = std::min(need, room) * between(0.98, 1.02);
        const double busy = need > room || need * 2 >= threads ? threads * between(0.98, 1.02) : 0;
        return {use,
                std::max(use, busy) + between(0, 50),
                busy,
                taken,
                static_cast<int>(reach),
                allocation.cpus,
                threads};
    }

    const Decision& step(Sample sample) {
        sample.held_back = last.held_back;
        last = judge_.step(policy, allocation, sample, age += sample.elapsed);
        return last;
    }

    void restart() {
        judge_ = {};
        if (last.throttle_cpu) judge_.resume_throttle(last.held_back);
    }

    /// A tick without a reading, a long gap, or a restart.
    void disturb() {
        if (chance(0.3)) restart();
        step({.elapsed = chance(0.5) ? tick : pick(5, 600) * 1s});
    }

    Policy policy;
    Allocation allocation;
    Duration tick{};
    Duration age{};
    Decision last;

private:
    std::mt19937 random_;
    Judge judge_;
};

/// A stretch of a job that needs no more than its CPUs, but for a burst of one tick in thirty or more.
void live_within_allocation(World& world) {
    const int cpus = world.allocation.cpus;
    const double need = world.between(0, cpus);
    const int threads = world.chance(0.5) ? static_cast<int>(need) + 1 : world.pick(2 * cpus + 1, 2000);
    const double taken = world.chance(0.5) ? 0 : world.between(0.15, 0.99) * cpus;
    for (int left = world.pick(1, 10) * 30; left > 0; --left) {
        if (world.chance(0.01)) world.disturb();
        const bool burst = left % 30 == 0 && world.chance(0.5);
        Sample sample{.elapsed = world.tick,
                      .cpu = burst ? world.schedule(16.0 * cpus, 16 * cpus, taken)
                                   : world.schedule(need, threads, taken)};
        // One bad reading of memory, as from a race with fork, between good ones.
        sample.memory = left % 2 == 0 && world.chance(0.05) ? gib(3) : gib(1) * world.between(0, 1);
        const Decision& decision = world.step(sample);
        ASSERT_FALSE(decision.throttle_cpu || decision.hold_memory);
        for (const Step& step : decision.steps) ASSERT_EQ(step.rung, Rung::warn);
    }
}

TEST(PolicyProperty, NoJobWithinItsAllocationIsEverThrottledOrKilled) {
    for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        World world(seed);
        for (int stretch = 0; stretch < 12; ++stretch) live_within_allocation(world);
    }
}

TEST(PolicyProperty, EverySustainedOffenderIsReachedWithinItsWindowAndTwoTicksAndNoSooner) {
    for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        World world(seed);
        live_within_allocation(world);
        const int threads = 3 * world.allocation.cpus + world.pick(2, 200);
        const Schedule& schedule = world.policy.threads.schedule;
        const std::array due{0ns, schedule.warn_after, schedule.throttle_after, schedule.kill_after};

        // The clock counts the time that was measured, since the last restart.
        Duration offending{};
        Duration in_all{};
        for (Rung reached = Rung::observe; reached != Rung::kill;) {
            if (world.chance(0.03)) {
                world.step({.elapsed = world.tick});
            } else if (world.chance(0.003)) {
                world.restart();
                offending = 0s;
                if (reached == Rung::warn) reached = Rung::observe;
            }
            offending += world.tick;
            in_all += world.tick;
            for (const Step& step : world.step({world.tick, world.schedule(threads, threads, 0)}).steps) {
                ASSERT_EQ(static_cast<int>(step.rung), static_cast<int>(reached) + 1);
                reached = step.rung;
                ASSERT_GE(in_all, due.at(static_cast<std::size_t>(reached)));
            }
            if (reached != Rung::kill)
                ASSERT_LT(offending, due.at(static_cast<std::size_t>(reached) + 1) + 2 * world.tick);
        }
    }
}

}  // namespace
}  // namespace jw
