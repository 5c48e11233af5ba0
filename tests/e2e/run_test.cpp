// Interactive jobs and steps.

#include "tests/e2e/terminal.hpp"

namespace jw::test {
namespace {

using Running = Node;
const std::string show_cpus =
    "sh -c 'echo $SLURM_PROCID $(grep Cpus_allowed_list /proc/self/status | cut -f2)'";

TEST_F(Running, AShellHasARealTerminalThatOutlivesARestartOfTheDaemon) {
    start();
    Terminal terminal(path("tmux"), variables());
    terminal.type("agentctl run --pty --mem 100 -t 0-01:00 sh; echo left with $?");
    terminal.type("echo in job $SLURM_JOB_ID, $(stty size)");
    terminal.await_text("in job 1, 24 80");
    terminal.resize(100, 30);
    terminal.type("until [ \"$(stty size)\" = '30 100' ]; do sleep 0.1; done; echo re''sized");
    terminal.await_text("resized");
    stop(SIGKILL);
    terminal.type("sh -c 'echo sle\"\"eping; exec sleep 600'");
    terminal.await_text("sleeping");
    terminal.press("C-c");
    launch();
    terminal.type("exit 7");
    terminal.await_text("left with 7");
    EXPECT_EQ(verdict("1")["exit_code"], 7);
}

TEST_F(Running, WithoutATerminalItIsAPartOfAPipeline) {
    start();
    const Ran ran =
        run({"sh", "-c", "echo in | agentctl run sh -c 'cat; echo err >&2; exit 3'"}, nobody, variables());
    EXPECT_EQ(std::tuple(ran.status, ran.out, ran.err), std::tuple(3, "in\n", "err\n"));
    EXPECT_THAT(split(ctl({"run", "-n", "2", "-l", "echo", "hi"}).out, "\n"),
                testing::UnorderedElementsAre("0: hi", "1: hi"));
    EXPECT_EQ(ctl({"run", "no-such-program"}).status, 127);
    const Ran late = ctl({"run", "-t", "1s", "sleep", "600"});
    EXPECT_EQ(late.status, 128 + SIGTERM);
    EXPECT_THAT(late.err, HasSubstr("time limit"));
}

TEST_F(Running, AJobEndsWithTheCommandThatAskedForIt) {
    start();
    for (const int signal : {SIGINT, SIGKILL}) {
        const std::string log = path(std::to_string(signal));
        Background user({"agentctl", "run", "sh", "-c", "echo $SLURM_JOB_ID; sleep 600; true"}, {}, log,
                        variables());
        const std::string job = std::to_string(pid_in(std::to_string(signal)));
        user.end(signal);
        EXPECT_NE(ending(job)["state"], "completed");
    }
}

TEST_F(Running, ImmediateAndCtrlCLeaveNothingInTheQueue) {
    start();
    submit("sleep 600", {"-c", "2"});
    const Ran refused = ctl({"run", "--immediate", "true"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr("could not start at once"));
    Background user({"agentctl", "run", "true"}, {}, path("user"), variables());
    await("the notice", [&] { return slurp(path("user")).find("is waiting") != std::string::npos; });
    user.end(SIGINT);
    EXPECT_EQ(query({"jobs"}).size(), 1U);
}

TEST_F(Running, EachTaskAndEachConcurrentStepHasCpusOfItsOwn) {
    start();
    const std::string hold =
        "srun -n 1 sh -c 'grep Cpus_allowed_list /proc/self/status | cut -f2 >>held; until [ $(wc -l <held) "
        "= 2 ]; do sleep 0.05; done'";
    const std::string job =
        submit("srun " + show_cpus + " | sort; " + hold + " & " + hold + "; wait; sort held; srun -n 3 true",
               {"-n", "2"});
    ending(job);
    EXPECT_THAT(output(job), testing::StartsWith(fmt::format(
                                 "0 {0}\n1 {1}\n{0}\n{1}\nsrun: the step needs 3 CPUs, but the job has 2",
                                 *cpus.begin(), *std::next(cpus.begin()))));
}

}  // namespace
}  // namespace jw::test
