// Tasks, MPI ranks and memory on two sockets of two cores with two threads each.

#include "agent/base/text.hpp"
#include "tests/e2e/guest.hpp"

namespace jw::test {
namespace {

class GuestTasks : public GuestNode {
protected:
    /// The sorted lines that a job of Ann's prints.
    Words lines_of(const std::string& command, const Words& options) {
        const std::string job = submit(command, options, ann);
        EXPECT_EQ(ending(job)["state"], "completed");
        const std::string text = output(job);
        const auto lines = split(text, "\n");
        Words sorted(lines.begin(), lines.end());
        std::ranges::sort(sorted);
        return sorted;
    }
};

TEST_F(GuestTasks, PlainMpirunStartsTheJobsRanksInsideItAndAHybridJobGetsASocketATask) {
    start({{"policy.threads.action", "'observe'"}});
    const std::string neighbour = submit("sleep 600", {"-c", "4"});
    EXPECT_THAT(
        lines_of("mpirun ranks", {"-n", "3"}),
        ElementsAre("0 of 3: 1 threads on 4-7", "1 of 3: 1 threads on 4-7", "2 of 3: 1 threads on 4-7"));
    cancel(neighbour);
    EXPECT_THAT(lines_of("OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK mpirun ranks", {"-n", "2", "-c", "4"}),
                ElementsAre("0 of 2: 4 threads on 0-3", "1 of 2: 4 threads on 4-7"));
}

TEST_F(GuestTasks, AStepBindsByCoreOrBySocketAndMemoryIsBoundOnlyOnRequest) {
    start();
    const std::string show = " -l grep -Po 'Cpus_allowed_list:.\\K.*' /proc/self/status";
    EXPECT_THAT(lines_of("srun" + show, {"-n", "4", "--hint=nomultithread"}),
                ElementsAre("0: 0-1", "1: 2-3", "2: 4-5", "3: 6-7"));
    EXPECT_THAT(lines_of("srun -n 3 -m block:cyclic --cpu-bind=sockets" + show, {"-n", "8"}),
                ElementsAre("0: 0-3", "1: 4-7", "2: 0-3"));
    EXPECT_THAT(lines_of("srun" + show, {"-n", "2", "-c", "2", "-m", "block:cyclic"}),
                ElementsAre("0: 0-1", "1: 4-5"));
    submit("sleep 600", {"-c", "4"});
    const std::string policy = "awk '{ print $2; exit }' /proc/self/numa_maps";
    EXPECT_THAT(lines_of(policy, {}), ElementsAre("default"));
    EXPECT_THAT(lines_of(policy, {"--mem-bind=local"}), ElementsAre("bind:1"));
}

}  // namespace
}  // namespace jw::test
