// The daemon and agentctl as a user meets them.

#include <filesystem>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"
#include "agent/os/socket.hpp"
#include "agent/os/system.hpp"
#include "agent/proc/process.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

using Jobs = NodeIn;
JW_IN_MODES(Jobs, ebpf, rootless);

class Commands : public Node {
    void SetUp() override {
        mode = rootless;
        Node::SetUp();
    }
};

void expect_refusal(const Ran& ran, int status, const std::string& cause) {
    EXPECT_EQ(ran.status, status) << ran.err;
    EXPECT_THAT(ran.err, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(ran.err, '\n'), 1) << ran.err;
    EXPECT_EQ(ran.out, "");
}

TEST_P(Jobs, AScriptRunsAsSubmittedWithItsArgumentsAndFiles) {
    start();
    spit(path("job.sh"),
         "\xef\xbb\xbf#!/bin/bash -e\r\n#SBATCH -c 2\r\necho \"$1|$2|$PWD|$JOBWARDEN_JOB_ID|$-\"\r\necho "
         "oops >&2\r\n");
    const Ran submitted = ctl({"submit", "-D", directory, "-o", "%x-%j.out", "-e", "%j.err", "-J", "first",
                               path("job.sh"), "-c", "a \xff%41"});
    std::filesystem::remove(path("job.sh"));
    EXPECT_EQ(submitted.out, "Submitted job 1\n");
    EXPECT_EQ(row("1")["cpus"], 2);
    EXPECT_EQ(ending("1")["state"], "completed");
    EXPECT_EQ(slurp(path("first-1.out")), "-c|a \xff%41|" + directory + "|1|ehB\n");
    EXPECT_EQ(slurp(path("1.err")), "oops\n");
}

TEST_P(Jobs, WithoutLimitsRunInArrivalOrderEachBoundToItsOwnCore) {
    start();
    const std::string first = submit_ready("grep Cpus_allowed_list /proc/self/status; workload heap 1");
    const std::string wide = submit("echo wide >>order", {"-c", "2"});
    const std::string narrow = submit("echo narrow >>order");
    EXPECT_EQ(row(narrow)["state"], "pending") << "it fits, but must not overtake";
    EXPECT_THAT(output(first), HasSubstr(fmt::format("\t{}\n", *cpus.begin())));
    EXPECT_EQ(query({"status"})["node_state"], "busy");
    EXPECT_EQ(query({"topology"})["cores"][0]["job"], first);
    EXPECT_THAT(ctl({"topology"}).out, HasSubstr("[ 1 ][ . ]"));

    cancel(first);
    EXPECT_EQ(ctl({"wait", wide, narrow}).status, 0);
    EXPECT_EQ(slurp(path("order")), "wide\nnarrow\n");
    EXPECT_THAT(query({"jobs"}), IsEmpty());
    EXPECT_EQ(query({"jobs", "--all"}).size(), 3U);
    EXPECT_EQ(query({"status"})["node_state"], "idle");
}

TEST_P(Jobs, OutliveACrashOfTheDaemonAndRunExactlyOnce) {
    start({{"policy.threads.action", "'observe'"}});
    const std::string ends =
        submit("echo $PPID >supervisor; echo 1 >>runs; until [ -e go ]; do sleep 0.1; done; exit 3");
    const std::string goes_on = submit_ready("workload spin 3");
    const std::string waits = submit("echo 3 >>runs");
    const Pid supervisor = pid_in("supervisor");
    Background waiter({program("agentctl"), "wait", waits}, {}, "/dev/null", variables());
    watch_for(goes_on, beat);
    stop(SIGKILL);
    spit(path("go"), "");
    await("the job to end",
          [&] { return read_stat(supervisor).value_or(ProcessStat{.state = 'Z'}).state == 'Z'; });

    launch();
    EXPECT_EQ(ending(ends)["exit_code"], 3);
    EXPECT_EQ(waiter.end(0), 0) << "wait rides out a restart";
    EXPECT_EQ(slurp(path("runs")), "1\n3\n");
    await("the survivor to be measured again", [&] { return row(goes_on)["busy_threads"] > 2.5; });
}

TEST_P(Jobs, AKillThatACrashInterruptsIsFinishedAndExplained) {
    start({{"policy.kill_grace", "'3s'"}});
    const std::string job =
        submit("trap 'touch termed' TERM; workload spin 16 & while :; do sleep 0.1; done");
    await("the TERM", [&] { return std::filesystem::exists(path("termed")); });
    stop(SIGKILL);
    launch();
    EXPECT_EQ(ending(job)["reason"], "thread_oversubscription");
}

TEST_F(Commands, BadRequestsGetOneLineAndLeaveNoJob) {
    more_variables = {"PATH=/usr/bin", "SLURM_CONF=" + path("empty")};  // so that a Slurm here is not asked
    start();
    spit(path("empty"), "");
    expect_refusal(ctl({"submit", "-c", "3", "--wrap", "true"}), 1, "asks for 3 CPUs, but this node has 2");
    expect_refusal(ctl({"submit", "--mem", "900T", "--wrap", "true"}), 1,
                   "900 TiB of memory, but this node has");
    expect_refusal(ctl({"submit", "-p", "long", "--wrap", "true"}), 1, "no partition \"long\"");
    expect_refusal(ctl({"submit", "-o", "%q", "--wrap", "true"}), 1, "unknown pattern \"%q\"");
    expect_refusal(ctl({"submit", path("missing.sh")}), 1, "missing.sh: No such file");
    expect_refusal(ctl({"submit", path("empty")}), 1, "the script is empty");
    expect_refusal(ctl({"submit", "/bin/true"}), 1, "not a text file");
    expect_refusal(ctl({"submit", "--mem", "4X", "--wrap", "true"}), 2, "--mem: \"4X\" is not a size");
    expect_refusal(ctl({"submit", "-t", "1:2:3:4", "--wrap", "true"}), 2, "not a time limit");
    expect_refusal(ctl({"submit", "-c", "0", "--wrap", "true"}), 2, "not a number of CPUs");
    expect_refusal(ctl({"submit", "--nodes", "2", "--wrap", "true"}), 1, "beside Slurm");
    expect_refusal(ctl({"submit"}), 2, "either a script or --wrap");
    expect_refusal(ctl({"why-kiled", "1"}), 2, "did you mean why-killed?");
    expect_refusal(ctl({"why-killed"}), 2, "needs JOB");
    for (const char* command : {"why-killed", "report", "wait", "cancel"})
        expect_refusal(ctl({command, "9"}), 1, "no job \"9\"");
    EXPECT_THAT(query({"jobs", "--all"}), IsEmpty());
}

TEST_F(Commands, WithNoDaemonItSaysWhereItLookedAndHowToStartOne) {
    expect_refusal(ctl({"jobs"}), 1, path("agent.sock") + "; start one with `jobwarden`");
    expect_refusal(ctl({"--socket", path("other"), "wait", "1"}), 1, path("other"));
}

TEST_F(Commands, TheDaemonStartsWithNoSettingsUnderTheUsersOwnDirectories) {
    const Words home{"HOME=" + directory};
    Background plain({program("jobwarden")}, nobody, path("daemon.log"), home);
    await("the daemon", [&] { return run({program("agentctl"), "status"}, nobody, home).status == 0; });
    EXPECT_TRUE(std::filesystem::exists(path(".local/state/jobwarden/jobs.db")));
    expect_refusal(run({program("jobwarden")}, nobody, home), 1, "another jobwarden is using");
    EXPECT_EQ(plain.end(SIGTERM), 0);
}

TEST_F(Commands, CheckConfigNamesTheLineAndAReloadKeepsTheOldSettings) {
    const auto check = [&](const std::string& file) {
        return run({program("jobwarden"), "--check-config", "--config", file});
    };
    start({{"policy.threads.action", "'warn'"}});
    spit(path("settings.toml"), "[policy.threads]\naction = 'kill'\nkill_after = 300\n");
    expect_refusal(check(path("settings.toml")), 1,
                   "settings.toml:3: policy.threads.kill_after: needs a unit");
    reload();
    const std::string job = submit("workload spin 16");
    await_action(job, "warn");

    configure({{"scheduler.bind", "false"}});
    reload();
    EXPECT_THAT(log(), HasSubstr("scheduler.bind changes only with a restart"));
    EXPECT_EQ(ending(job)["reason"], "thread_oversubscription");
}

TEST_F(Commands, ADescribedTopologyIsScheduledByWholeCores) {
    start({{"scheduler.bind", "false"}, {"scheduler.topology", "'pack:2 core:4 pu:2'"}});
    EXPECT_EQ(row(submit("sleep 600", {"-c", "3"}))["cpuset"], "0-3");
    EXPECT_EQ(row(submit("sleep 600", {"-c", "6"}))["cpuset"], "8-13");
    EXPECT_EQ(row(submit("sleep 600"))["cpuset"], "14-15");
    EXPECT_THAT(ctl({"topology"}).out, HasSubstr("2 sockets, 1 NUMA node, 8 cores, 16 CPUs"));
}

TEST_F(Commands, ClientsThatStallOrSendGarbageHarmNobody) {
    start();
    const auto stalled = connect_to(path("agent.sock"));
    for (const std::string& garbage :
         Words{"hello", "[]", R"({"op":"explode"})", R"({"op":"submit"})", std::string(100'000, '['),
               R"({"op":"submit","request":{"cpus":4294967297},"launch":{}})", R"({"version":99})"}) {
        const auto client = connect_to(path("agent.sock"));
        ASSERT_TRUE(write_all(client->get(), "", garbage + "\n"));
        EXPECT_TRUE(Json::parse(read_all(client->get(), "").value_or("")).contains("error"))
            << garbage.substr(0, 80);
    }
    EXPECT_EQ(ending(submit("true"))["state"], "completed");
}

TEST_F(Node, TheDemoShowsThreeJobsAndLeavesNothingBehind) {
    const Ran demo =
        run({JOBWARDEN_SOURCE_DIR "/packaging/demo.sh", program("")}, {}, {"TMPDIR=" + directory});
    EXPECT_EQ(demo.status, 0) << demo.err;
    EXPECT_THAT(demo.out, HasSubstr("Job 1 (polite.sh) completed"));
    EXPECT_THAT(unwrapped(demo.out), HasSubstr("it kept 16 threads busy"));
    EXPECT_THAT(demo.out, HasSubstr("export OMP_NUM_THREADS=1\n"));
    EXPECT_THAT(unwrapped(demo.out), HasSubstr("reached its memory limit of 200 MiB"));
    EXPECT_TRUE(std::filesystem::is_empty(directory));
}

}  // namespace
}  // namespace jw::test
