// Parsers of what the kernel writes, on forms that the test machines do not produce.

#include <gtest/gtest.h>

#include "agent/cgroup/cgroup.hpp"
#include "agent/cgroup/mounts.hpp"
#include "agent/proc/kernel_log.hpp"
#include "agent/proc/memory.hpp"
#include "agent/proc/process.hpp"

namespace jw {
namespace {

TEST(ProcStat, AProcessCannotForgeFieldsWithItsName) {
    const auto stat = parse_stat(
        "77 (a) R 1 (b\n) S 5 77 77 0 -1 4194304 9 0 0 0 30 20 7 3 20 0 1 0 1234 0 0 0 0 0 0 0 0 0 0 0 0 0 0 "
        "0 17 6 0 0\n");
    ASSERT_TRUE(stat);
    EXPECT_EQ(stat->name, "a) R 1 (b\n");
    EXPECT_EQ(stat->parent, 5);
    EXPECT_EQ(stat->id, (ProcessId{77, 1234}));
    EXPECT_EQ(stat->own_time, 500ms);
    EXPECT_EQ(stat->cpu, 6);
    EXPECT_FALSE(parse_stat("77 (cut) S 5"));
}

TEST(ProcessTree, IsNotFooledByAReusedPid) {
    const std::vector<ProcessStat> all{{.id = {10, 500}, .parent = 1},
                                       {.id = {11, 600}, .parent = 10},
                                       {.id = {12, 700}, .parent = 11},
                                       {.id = {13, 100}, .parent = 11}};
    EXPECT_EQ(ProcessTree(all).descendants({10, 500}).size(), 2U);
    EXPECT_TRUE(ProcessTree(all).descendants({10, 400}).empty());
}

TEST(KernelLog, JoinsTheTwoLinesOfAReportAndIsNotFooledByNamesOrByUsers) {
    OomReportParser parser;
    EXPECT_FALSE(
        parser.feed("6,9,5,-;oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,mems_allowed=0,"
                    "oom_memcg=/a,task_memcg=/a/job-1,task=x,pid=1,pid=42,uid=7\n"));
    const std::string killed =
        "Memory cgroup out of memory: Killed process 42 (anon-rss:9kB) total-vm:9000kB, anon-rss:2048kB, "
        "file-rss:4kB, shmem-rss:1024kB, UID:7 pgtables:4kB oom_score_adj:0\n";
    EXPECT_FALSE(parser.feed("11,10,5,-;" + killed));
    const auto victim = parser.feed("3,11,5,-;" + killed);
    ASSERT_TRUE(victim);
    EXPECT_EQ(victim->name, "anon-rss:9kB");
    EXPECT_EQ(victim->heap, mib(2));
    EXPECT_EQ(victim->cgroup, "/a/job-1");
    EXPECT_EQ(victim->full_cgroup, "/a");

    const auto other = parser.feed(
        "3,12,5,-;Out of memory (oom_kill_allocating_task): Killed process 43 (y) total-vm:1kB, "
        "anon-rss:1kB\n");
    EXPECT_TRUE(other && other->node_wide == true && other->name == "y" && other->cgroup.empty());
}

TEST(MemoryStat, CountsSharedMemoryOnceAndCacheNotAtAll) {
    const MemoryUse v2 = parse_memory_stat(
        "anon 100\nfile 1050\nkernel 900\nkernel_stack 4\npagetables 6\nshmem 50\nslab_reclaimable "
        "880\nslab_unreclaimable 10\n");
    EXPECT_EQ(v2.held().count, 170U);
    EXPECT_EQ(v2.cache.count, 1000U);
    EXPECT_EQ(
        parse_memory_stat("cache 1\nrss 2\ntotal_cache 1050\ntotal_rss 100\ntotal_shmem 50\n").held().count,
        150U);
}

TEST(NumaMaps, NeverChargeAProcessMoreThanItsShare) {
    const auto heap = [](const std::string& words) {
        return least_heap("7f0000000000 default " + words + " N0=1024 kernelpagesize_kB=4\n");
    };
    EXPECT_EQ(heap("anon=1024 dirty=1024"), mib(4));
    EXPECT_EQ(heap("anon=1024 dirty=1024 mapmax=4"), mib(1)) << "shared with three children";
    EXPECT_EQ(heap("anon=1024 dirty=256"), mib(1)) << "the rest was given back";
    EXPECT_EQ(heap("file=/dev/shm/a anon=1024 dirty=1024"), Bytes{}) << "its dirty pages may be the file's";
    EXPECT_EQ(least_heap("1000 default heap anon=256 dirty=256 kernelpagesize_kB=4\n2000 default\n"
                         "3000 bind:0 stack anon=256 dirty=256 kernelpagesize_kB=4\n"),
              mib(2));
}

TEST(Hierarchies, AreFoundUnderJointAndPartialMounts) {
    const auto found = parse_hierarchies(
        "30 25 0:26 /box /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
        "31 25 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 25 0:28 /other /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n",
        "3:cpu,cpuacct:/box/a:b\n2:cpuset:/\n1:memory:/\n0::/otherwise\n");
    ASSERT_EQ(found.size(), 2U);
    EXPECT_EQ(found[0].own, "/sys/fs/cgroup/cpu,cpuacct/a:b");
    EXPECT_EQ(found[1].own, "/sys/fs/cgroup/cpuset");
}

}  // namespace
}  // namespace jw
