#include "topology/placement.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <random>
#include <set>

#include "agent/sched/inventory.hpp"
#include "topology/discover.hpp"
#include "topology/tasks.hpp"

namespace jw {
namespace {

using testing::ElementsAre;
using Core = Topology::Core;

const std::filesystem::path machines = JOBWARDEN_SOURCE_DIR "/../shared/data/topologies";

std::vector<std::string> place_in_turn(const Topology& topology, const std::vector<int>& requests,
                                       Shape shape = {}) {
    std::vector<std::string> placed;
    CpuSet free = topology.cpus;
    for (const int cpus : requests) {
        shape.cpus = cpus;
        const CpuSet granted = place(topology, free, shape).value_or(CpuSet());
        free = free - granted;
        placed.push_back(granted.str());
    }
    return placed;
}

std::vector<std::string> spelled(const std::vector<CpuSet>& sets) {
    std::vector<std::string> all;
    std::ranges::transform(sets, std::back_inserter(all), &CpuSet::str);
    return all;
}

/// It has one kind of core if one kind had the room, and then one domain of each level where one of that kind
/// had.
void check_grant(const Topology& topology, const CpuSet& free, int cpus, const CpuSet& granted) {
    ASSERT_TRUE(granted.size() >= cpus && free.includes(granted));
    EXPECT_EQ(whole_cores_of(topology, granted), granted);
    const int kind = std::ranges::find_if(topology.cores, [&](const Core& core) {
                         return granted.includes(core.cpus);
                     })->kind;
    for (const auto level : {&Core::kind, &Core::l3, &Core::numa, &Core::socket}) {
        std::map<int, int> room;
        std::set<int> used;
        for (const Core& core : topology.cores) {
            if (level == &Core::kind || core.kind == kind) room[core.*level] += (core.cpus & free).size();
            if (granted.includes(core.cpus)) used.insert(core.*level);
        }
        if (std::ranges::any_of(room, [&](const auto& domain) { return domain.second >= cpus; }))
            EXPECT_EQ(used.size(), 1U);
    }
}

/// Random jobs come and go.
void check_placement(const Topology& topology) {
    std::mt19937 random(1);
    CpuSet free = topology.cpus;
    std::vector<CpuSet> held;
    for (int round = 0; round < 100; ++round) {
        const int cpus = std::uniform_int_distribution(1, std::min(topology.cpus.size(), 40))(random);
        const auto granted = place(topology, free, {cpus});
        ASSERT_EQ(granted.has_value(), free.size() >= cpus);
        if (granted) check_grant(topology, free, cpus, held.emplace_back(*granted));
        if (!granted) std::ranges::shuffle(held, random);
        free = granted ? free - held.back() : free | held.back();
        if (!granted) held.pop_back();
    }
}

TEST(Placement, TakesTheFullestSocketThatFitsAndSpansOnlyIfNoneDoes) {
    const Topology topology = *load_topology("pack:2 core:4 pu:2");
    EXPECT_THAT(place_in_turn(topology, {1, 8, 3, 4, 2}), ElementsAre("0-1", "8-15", "2-5", "", "6-7"));
    EXPECT_THAT(place_in_turn(topology, {2, 10}), ElementsAre("0-1", "2-3,8-15"));
}

TEST(Placement, TakesTheSmallestCacheThatFitsAndKeepsTheOtherSocketWhole) {
    const Topology topology = *load_topology("pack:2 l3:2 core:4 pu:1");
    EXPECT_THAT(place_in_turn(topology, {3, 2, 1, 2, 8}), ElementsAre("0-2", "4-5", "3", "6-7", "8-15"));
    check_placement(*load_topology("pack:4 numa:2 l3:2 core:6 pu:2"));
    check_placement(*load_topology("pack:2 l3:1 numa:4 core:3 pu:2"));
}

TEST(Placement, KnowsThatACoresThreadsNeedNotBeNeighbours) {
    EXPECT_THAT(place_in_turn(*load_topology("pack:2 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)"), {1, 4}),
                ElementsAre("0,4", "2-3,6-7"));
}

TEST(Placement, SingleThreadsFillHalfUsedCoresAndLeaveWholeOnesToPairs) {
    EXPECT_THAT(place_in_turn(*load_topology("core:3 pu:2"), {1, 2, 1, 2, 1}, {.whole_cores = false}),
                ElementsAre("0", "2-3", "1", "4-5", ""));
}

TEST(Placement, SpreadsOverSocketsBeforeNumaNodes) {
    EXPECT_THAT(place_in_turn(*load_topology("pack:2 numa:2 core:4 pu:1"), {2, 4}, {.spread = true}),
                ElementsAre("0,8", "1,4,9,12"));
}

TEST(Placement, KeepsEachTaskInOneSocket) {
    EXPECT_THAT(place_in_turn(*load_topology("pack:2 core:18 pu:1"), {20}, {.per_task = 10}),
                ElementsAre("0-9,18-27"));
}

TEST(Placement, LeavesOutTheSystemsCoresAndThoseWithAThreadOffline) {
    Inventory node(without(*load_topology("core:4 pu:2"), CpuSet({0})), {});
    node.set_online(*CpuSet::parse("0-2,4-7"));
    EXPECT_EQ(node.pick({}, 4).value().cpuset.str(), "4-7");
    EXPECT_FALSE(node.pick({}, 5));
}

TEST(Placement, PutsAJobBesideItsDevices) {
    const CpuSet first({0, 1});
    const CpuSet second({2, 3});
    Inventory node(*load_topology("pack:2 core:2 pu:1"), {.devices = {{"gpu", "k80", 0, "", first},
                                                                      {"gpu", "k80", 1, "", second},
                                                                      {"gpu", "p100", 2, "", second}}});
    EXPECT_EQ(node.pick({.resources = {{"gpu", "p100"}}}, 1).value().cpuset.str(), "2");
    EXPECT_THAT(node.pick({.resources = {{"gpu", "", 2}}}, 1).value().devices, ElementsAre("gpu:1", "gpu:2"));
    node.take(node.pick({}, 2).value());
    EXPECT_THAT(node.pick({.resources = {{"gpu", "k80"}}}, 1).value().devices, ElementsAre("gpu:1"));
}

TEST(Placement, HoldsOnRealMachines) {
    if (!std::filesystem::exists(machines)) GTEST_SKIP() << "needs hwloc XML files in " << machines;
    for (const auto& file : std::filesystem::directory_iterator(machines)) {
        if (file.path().extension() != ".xml") continue;
        SCOPED_TRACE(file.path());
        check_placement(*load_topology(file.path()));
    }
    EXPECT_THAT(place_in_turn(*load_topology(machines / "hybrid-raptorlake.xml"), {10, 4}),
                ElementsAre("0-9", "12-15"));
    for (const auto& [file, model, count] : {std::tuple{"epyc-turin-4gpu.xml", "h200", 4},
                                             {"power9-smt4-gpu.xml", "v100", 4},
                                             {"xeon-2s-smt2-gpu.xml", "p100", 2}}) {
        Inventory node(*load_topology(machines / file), {});
        ASSERT_EQ(std::ssize(node.devices()), count);
        for (int job = 0; job < count; ++job) {
            const Holding held = node.pick({.resources = {{"gpu", model}}}, 4).value();
            EXPECT_TRUE(std::ranges::find(node.devices(), held.devices.at(0), &Device::id)
                            ->cpus.includes(held.cpuset));
            node.take(held);
        }
    }
}

TEST(Tasks, AreLaidOutByCoreOrRoundRobinBySocket) {
    const Topology topology = *load_topology("pack:2 core:2 pu:2");
    EXPECT_THAT(spelled(lay_out(topology, topology.cpus, {4, 1, true})),
                ElementsAre("0-1", "2-3", "4-5", "6-7"));
    EXPECT_THAT(spelled(lay_out(topology, topology.cpus, {4, 1, true, true})),
                ElementsAre("0-1", "4-5", "2-3", "6-7"));
    EXPECT_THAT(spelled(lay_out(topology, topology.cpus, {2, 3})), ElementsAre("0-2", "4-6"));
    EXPECT_THAT(lay_out(topology, topology.cpus, {3, 3}), testing::IsEmpty());
}

}  // namespace
}  // namespace jw
