#include <gtest/gtest.h>

#include <csignal>

#include "agent/measure/coroner.hpp"
#include "agent/measure/culprits.hpp"
#include "agent/measure/ledger.hpp"

namespace jw {
namespace {

constexpr JobKey measured{1};

/// One job on CPU 0, opened at 100 s, with a sweep each second.
class Accounting : public testing::Test {
protected:
    Accounting() {
        ledger.settle({.at = at}, {}, 5s);
        ledger.open(measured, at, false);
    }

    static ThreadReading thread(Pid tid, Duration started, Duration ran, Duration waited) {
        return {.job = measured,
                .pid = 10,
                .tid = tid,
                .started = Instant(started),
                .ran = ran,
                .waited = waited};
    }

    JobLoad sweep(std::vector<ThreadReading> threads, std::map<JobKey, JobTotals> totals = {},
                  Duration after = 1s) {
        at += after;
        return ledger.settle({at, std::move(threads), std::move(totals)}, footings, 5s).at(measured);
    }

    Ledger ledger;
    Instant at{100s};
    std::map<JobKey, Footing> footings{{measured, {1, CpuSet({0})}}};
};

TEST_F(Accounting, BusyCountsOnlyThreadsThatWantedHalfTheirTime) {
    const CpuSample cpu = *sweep({thread(1, 100s, 400ms, 600ms), thread(2, 100s, 100ms, 300ms),
                                  thread(3, 100800ms, 50ms, 150ms)})
                               .sample.cpu;
    EXPECT_DOUBLE_EQ(cpu.use, 0.55);
    EXPECT_DOUBLE_EQ(*cpu.demand, 1.6);
    EXPECT_DOUBLE_EQ(*cpu.busy, 1.2);
}

TEST_F(Accounting, AThreadThatExitsIsChargedOnlyWhatTheSweepsHadNot) {
    sweep({thread(1, 100s, 1s, 0s)});
    ledger.add({thread(1, 100s, 1250ms, 0s), Instant(101250ms)});
    ledger.add({thread(2, 101500ms, 10ms, 90ms), Instant(101600ms)});
    const JobLoad load = sweep({});
    EXPECT_EQ(load.ran, 260ms);
    EXPECT_DOUBLE_EQ(*load.sample.cpu->busy, 0.35);
    EXPECT_EQ(ledger.threads_remembered(), 0U);
}

TEST_F(Accounting, ThreadsThatEndAfterALongLifeAreNotShortLivedAndLeaveNoCulprit) {
    for (const Duration ran : {500ms, 1000ms}) {
        const auto culprits = find_culprits(sweep({thread(1, 100s, ran, ran), thread(2, 100s, ran, ran)}));
        EXPECT_EQ(culprits.at(0).threads, 2);
    }
    for (const Pid tid : {1, 2}) ledger.add({thread(tid, 100s, 1400ms, 1400ms), Instant(102800ms)});
    EXPECT_TRUE(find_culprits(sweep({thread(3, 102400ms, 200ms, 400ms)})).empty());

    for (const Pid tid : {4, 5}) ledger.add({thread(tid, 103100ms, 400ms, 400ms), Instant(103900ms)});
    EXPECT_TRUE(find_culprits(sweep({})).at(0).short_lived);
}

TEST_F(Accounting, AThreadWithAPastOrAReusedIdIsNotChargedForAnothersTime) {
    sweep({thread(1, 100s, 1s, 0s)});
    const JobLoad load = sweep({thread(1, 101500ms, 200ms, 0s), thread(2, 3s, 90s, 7s)});
    EXPECT_EQ(load.wanted, 200ms);
}

TEST_F(Accounting, AWaitThatWasOverestimatedIsNotCountedTwice) {
    Duration wanted = sweep({thread(1, 100s, 0s, 1s)}).wanted;
    wanted += sweep({thread(1, 100s, 0s, 990ms)}).wanted;
    wanted += sweep({thread(1, 100s, 0s, 2s)}).wanted;
    EXPECT_EQ(wanted, 2s);
}

TEST_F(Accounting, AGapAndAnEmptySweepAreUnknownButTheCountersGoOn) {
    const JobLoad gap = sweep({thread(1, 100s, 60s, 0s)}, {}, 60s);
    EXPECT_EQ(gap.sample.cpu, std::nullopt);
    EXPECT_EQ(gap.ran, 60s);
    EXPECT_EQ(sweep({}).sample.cpu, std::nullopt);
}

TEST_F(Accounting, WorkThatOnlyTheTotalsShowLeavesDemandUnknown) {
    const CpuSample cpu = *sweep({thread(1, 100s, 10ms, 0s)}, {{measured, {.ran = 900ms}}}).sample.cpu;
    EXPECT_DOUBLE_EQ(cpu.use, 0.9);
    EXPECT_EQ(cpu.busy, std::nullopt);
}

TEST_F(Accounting, OthersCrowdAJobOnlyOnItsOwnCpusOrPastTheirShareOfTheNode) {
    const auto other = [](Pid tid, int cpu, Duration ran, Duration waited) {
        return ThreadReading{
            .pid = tid, .tid = tid, .cpu = cpu, .started = Instant(100s), .ran = ran, .waited = waited};
    };
    const JobLoad bound =
        sweep({thread(1, 100s, 700ms, 300ms), other(20, 0, 300ms, 700ms), other(21, 1, 1s, 0s)});
    EXPECT_DOUBLE_EQ(bound.sample.cpu->crowding, 0.3);
    ASSERT_EQ(bound.crowders.size(), 1U);
    EXPECT_EQ(bound.crowders[0].pid, 20);

    footings[measured].usable = CpuSet({0, 1});
    EXPECT_EQ(sweep({thread(1, 100s, 1700ms, 300ms), other(21, 1, 2s, 0s)}).sample.cpu->crowding, 0);
    EXPECT_EQ(
        sweep({thread(1, 100s, 2700ms, 300ms), other(20, 1, 800ms, 1200ms), other(21, 1, 2500ms, 500ms)})
            .sample.cpu->crowding,
        1);
}

TEST_F(Accounting, ANeighboursShortLivedThreadsCrowdAJobToo) {
    ledger.open(JobKey{2}, at, false);
    ledger.add({{.job = JobKey{2}, .pid = 20, .tid = 20, .started = at, .ran = 400ms}, at + 500ms});
    const JobLoad load = sweep({thread(1, 100s, 600ms, 400ms)});
    EXPECT_DOUBLE_EQ(load.sample.cpu->crowding, 0.4);
    EXPECT_EQ(load.crowders.at(0).job, JobKey{2});
}

TEST(Coroner, NamesOnlyASenderOfTheSignalThatKilledThatVeryProcess) {
    Coroner coroner;
    const auto send = [&](int signal, Duration at, Pid from) {
        coroner.add({measured, 10, signal, Instant(at), Sender{.pid = from}});
    };
    const auto killer = [&](int signal) {
        return coroner.examine({{.pid = 10, .started = Instant(5s)}, Instant(9s), signal}, {})
            .sender.value_or(Sender{})
            .pid;
    };
    send(SIGKILL, 1s, 70);  // to an earlier process with that pid
    send(SIGTERM, 6s, 71);
    send(SIGTERM, 7s, 10);  // caught, and raised again
    EXPECT_EQ(killer(SIGKILL), 0);
    EXPECT_EQ(killer(SIGTERM), 71);
    send(SIGKILL, 8s, 72);
    send(SIGKILL, 8s, 73);
    EXPECT_EQ(killer(SIGKILL), 72);
}

TEST_F(Accounting, AThreadThatSweepsLeftOutIsStillCountedAndIsBusyAsSoonAsItWakes) {
    ThreadReading leader = thread(1, 100s, 0s, 0s);
    leader.process_threads = 2;
    sweep({leader, thread(2, 100s, 100ms, 0s)});
    for (auto asleep = 0s; asleep < Sweep::whole_every; ++asleep)
        EXPECT_EQ(sweep({leader}).sample.cpu->threads, 2);
    const CpuSample cpu = *sweep({leader, thread(2, 100s, 900ms, 0s)}).sample.cpu;
    EXPECT_DOUBLE_EQ(cpu.use, 0.8);
    EXPECT_DOUBLE_EQ(*cpu.busy, 0.8);
}

}  // namespace
}  // namespace jw
