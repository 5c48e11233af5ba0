#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <random>
#include <set>

#include "agent/sched/queue.hpp"
#include "agent/sched/request.hpp"
#include "topology/discover.hpp"
#include "topology/placement.hpp"

namespace jw {
namespace {

using testing::ElementsAre;

std::vector<std::string> place_in_turn(const Topology& topology, const std::vector<int>& requests) {
    std::vector<std::string> placed;
    CpuSet free = topology.cpus;
    for (const int cpus : requests) {
        const CpuSet granted = place(topology, free, cpus).value_or(CpuSet());
        free = free - granted;
        placed.push_back(granted.str());
    }
    return placed;
}

/// Random requests until the node is full: always whole cores, none twice, and one socket if one has the
/// room.
void check_placement(const Topology& topology) {
    std::mt19937 random(1);
    for (CpuSet free = topology.cpus; !free.empty();) {
        const int cpus = std::uniform_int_distribution(1, std::min(free.size(), 24))(random);
        const CpuSet granted = place(topology, free, cpus).value_or(CpuSet());
        ASSERT_TRUE(granted.size() >= cpus && free.includes(granted));
        std::map<int, int> room;
        std::set<int> sockets;
        for (const Topology::Core& core : topology.cores) {
            room[core.socket] += (core.cpus & free).size();
            if ((core.cpus & granted).empty()) continue;
            EXPECT_TRUE(granted.includes(core.cpus));
            sockets.insert(core.socket);
        }
        if (std::ranges::any_of(room, [&](const auto& socket) { return socket.second >= cpus; }))
            EXPECT_EQ(sockets.size(), 1U);
        free = free - granted;
    }
}

TEST(Placement, TakesTheFullestSocketThatFitsAndSpansOnlyIfNoneDoes) {
    const Topology topology = *load_topology("pack:2 core:4 pu:2");
    EXPECT_THAT(place_in_turn(topology, {1, 8, 3, 4, 2}), ElementsAre("0-1", "8-15", "2-5", "", "6-7"));
    EXPECT_THAT(place_in_turn(topology, {2, 10}), ElementsAre("0-1", "2-3,8-15"));
}

TEST(Placement, KnowsThatACoresThreadsNeedNotBeNeighbours) {
    const Topology topology = *load_topology("pack:2 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)");
    EXPECT_THAT(place_in_turn(topology, {1, 4}), ElementsAre("0,4", "2-3,6-7"));
    check_placement(*load_topology("pack:4 numa:2 l3:2 core:6 pu:2"));
}

TEST(Placement, HoldsOnRealMachines) {
    const std::filesystem::path samples = JOBWARDEN_SOURCE_DIR "/../shared/data/topologies";
    if (!std::filesystem::exists(samples)) GTEST_SKIP() << "needs hwloc XML files in " << samples;
    for (const auto& file : std::filesystem::directory_iterator(samples)) {
        if (file.path().extension() != ".xml") continue;
        SCOPED_TRACE(file.path());
        check_placement(*load_topology(file.path()));
    }
}

TEST(Queue, BooksMemoryAsWellAsCoresAndLeavesOutOfflineOnes) {
    Queue queue(*load_topology("numa:1(memory=8GiB) core:4 pu:1"));
    queue.enqueue(JobKey{1}, {.memory = gib(6)});
    queue.enqueue(JobKey{2}, {.memory = gib(6)});
    queue.enqueue(JobKey{3}, {});
    const CpuSet online({1, 2, 3});
    const std::vector<Grant> first = queue.dispatch(online);
    ASSERT_EQ(first.size(), 1U);
    EXPECT_EQ(first[0].cpuset.str(), "1");
    queue.release(JobKey{1});
    EXPECT_EQ(queue.dispatch(online).size(), 2U);
    EXPECT_FALSE(queue.check({.memory = gib(9)}));
}

TEST(Request, TimesAreSlurmsAndRoundUpToMinutes) {
    const std::vector<std::pair<const char*, std::optional<Duration>>> forms{
        {"90", 90min},        {"1:30", 2min}, {"2:00:00", 2h}, {"1-2", 26h},     {"1-0:30", 1470min},
        {"0-00:00:01", 1min}, {"45s", 45s},   {"0", {}},       {"UNLIMITED", {}}};
    for (const auto& [text, limit] : forms) EXPECT_EQ(*parse_time_limit(text), limit) << text;
    for (const char* bad : {"", "-5", "1-", "1::2", ":1", "1:2:3:4", "1-2-3", "1.5", "4000000000"})
        EXPECT_FALSE(parse_time_limit(bad)) << bad;
}

TEST(Request, MemoryWithoutAUnitIsMegabytes) {
    EXPECT_EQ(parse_memory_request("500").maybe(), mib(500));
    EXPECT_EQ(parse_memory_request("2g").maybe(), gib(2));
}

TEST(Request, TheInterpreterTakesOneArgumentAsInTheKernel) {
    EXPECT_THAT(interpreter_of("#! /usr/bin/env -S python3 -u \nx"),
                ElementsAre("/usr/bin/env", "-S python3 -u"));
    EXPECT_THAT(interpreter_of("echo hi"), ElementsAre("/bin/sh"));
}

}  // namespace
}  // namespace jw
