// why-killed for every way that a job can end.

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

using Ending = NodeIn;
JW_IN_MODES(Ending, ebpf, rootless);

TEST_P(Ending, AtTheTimeLimitTrapsRunBeforeTheKill) {
    start();
    const std::string job =
        submit("trap 'echo saved; exit 0' TERM; sleep 600 & wait", {"-t", format_duration(beat)});
    const Json found = ending(job);
    EXPECT_EQ(found["state"], "killed");
    EXPECT_EQ(found["reason"], "time_limit");
    EXPECT_THAT(output(job), HasSubstr("saved"));
    EXPECT_THAT(advice(job), HasSubstr("agentctl submit -t"));
}

TEST_P(Ending, ACancelNamesWhoDidIt) {
    start();
    const std::string running = submit_ready("workload heap 1", {"-c", "2"});
    const std::string waiting = submit("true");
    for (const std::string& job : {waiting, running}) {
        cancel(job);
        EXPECT_EQ(verdict(job)["state"], "cancelled");
        EXPECT_EQ(verdict(job)["reason"], "cancelled");
        EXPECT_THAT(explanation(job), HasSubstr(std::string(trim(run({"id", "-un"}).out)) + " cancelled it"));
    }
    EXPECT_THAT(explanation(waiting), HasSubstr("before it started"));
}

TEST_P(Ending, AKillFromAnotherShellNamesTheSenderWhereItWasSeen) {
    start();
    const std::string job = submit_ready("echo $$ >pid; exec workload heap 1");
    const Ran killer = run({"sh", "-c", fmt::format("echo $$; kill -9 {}", pid_in("pid"))});
    const Json found = ending(job);
    EXPECT_EQ(found["state"], "killed");
    EXPECT_EQ(found["reason"], "signal");
    EXPECT_EQ(found["signal"], "SIGKILL");
    EXPECT_THAT(explanation(job),
                HasSubstr(mode.sensor == SensorKind::ebpf
                              ? fmt::format("got SIGKILL from sh (pid {}, user root), outside the job",
                                            trim(killer.out))
                              : "who sent it was not seen"));
}

TEST_P(Ending, AKilledChildWhoseStatusTheScriptPassesOnIsSeenOrUnknown) {
    start();
    const std::string job = submit_ready("workload heap 1 & echo $! >pid; wait $!");
    ::kill(pid_in("pid"), SIGKILL);
    const Json found = ending(job);
    EXPECT_EQ(found["exit_code"], 137);
    EXPECT_EQ(found["reason"], mode.sensor == SensorKind::ebpf ? "signal" : "unknown");
}

TEST_P(Ending, ASegfaultIsACrash) {
    start();
    const std::string job = submit("ulimit -c 0; exec workload crash");
    const Json found = ending(job);
    EXPECT_EQ(found["state"], "failed");
    EXPECT_EQ(found["reason"], "signal");
    EXPECT_THAT(explanation(job), HasSubstr("SIGSEGV (Segmentation fault)"));
    EXPECT_THAT(explanation(job), Not(HasSubstr("outside the job")));
}

TEST_P(Ending, Exit137IsNotAKill) {
    start();
    const std::string job = submit("exit 137", {"--mem", "100M"});
    const Json found = ending(job);
    EXPECT_EQ(found["state"], "failed");
    EXPECT_EQ(found["reason"], "none");
    EXPECT_THAT(explanation(job), HasSubstr("exited with status 137. It was not killed"));
}

TEST_P(Ending, AJobThatLosesItsSupervisorRunsOnAndItsEndIsUnknown) {
    start();
    const std::string job =
        submit("echo $PPID >supervisor; until [ -e go ]; do sleep 0.1; done; echo finished");
    watch_for(job, beat);
    ::kill(pid_in("supervisor"), SIGKILL);
    watch_for(job, beat);
    EXPECT_EQ(row(job)["state"], "running");
    spit(path("go"), "");
    EXPECT_EQ(ending(job)["reason"], "unknown");
    EXPECT_EQ(output(job), "finished\n");
}

TEST_F(Node, AChildKilledWhileTheScriptGoesOnIsToldAndRoutineSignalsAreNot) {
    start();
    const std::string job =
        submit_ready("yes | head -1; timeout 0.1 sleep 9; workload heap 1 & echo $! >pid; wait; exit 0");
    run({"kill", "-TERM", std::to_string(pid_in("pid"))});
    EXPECT_EQ(ending(job)["state"], "completed");
    EXPECT_THAT(explanation(job),
                HasSubstr(fmt::format("workload (pid {}) got SIGTERM from kill", pid_in("pid"))));
    EXPECT_THAT(explanation(job), Not(testing::ContainsRegex("yes|sleep|timeout")));
}

TEST_F(Node, ACrashedChildIsNamed) {
    start();
    const std::string job = submit("ulimit -c 0; workload crash; exit $?");
    EXPECT_EQ(ending(job)["reason"], "signal");
    EXPECT_THAT(explanation(job), testing::ContainsRegex("workload .pid [0-9]+. crashed with SIGSEGV"));
}

TEST_F(Node, AJobThatCannotStartSaysWhy) {
    start();
    const std::string job = submit("true", {"-o", "no/such/place"});
    EXPECT_EQ(ending(job)["state"], "failed");
    EXPECT_THAT(explanation(job),
                HasSubstr("could not start: cannot open no/such/place: No such file or directory"));
}

TEST_F(Node, HostileNamesAreInertEverywhere) {
    const std::string name = "a\xff\"\n\x1b[31m\xe2\x80\xae";
    spit(path("sendmail"), "#!/bin/sh\ncat >>" + path("mail") + "\n", 0755);
    spit(path(name), slurp(program("workload")), 0755);
    start({with_metrics, {"notify.mail", "true"}, {"notify.sendmail", quote(path("sendmail"))}});
    const std::string job = submit("./a*31m* spin 16", {"-J", name + "\nBcc: x@example.org"});
    await_action(job, "warn");
    spit(path("metrics"), scrape());
    EXPECT_EQ(run({"sh", "-c", "promtool check metrics <" + path("metrics")}).status, 0);
    EXPECT_EQ(ending(job)["evidence"]["processes"][0]["name"], R"(a\xff"\x0a\x1b[31m\xe2\x80\xae)");
    await("the mail", [&] { return slurp(path("mail")).find("is being killed") != std::string::npos; });
    for (const std::string& text : {ctl({"why-killed", job}).out, ctl({"report", job}).out,
                                    ctl({"jobs", "--all"}).out, output(job), log(), slurp(path("mail"))}) {
        EXPECT_THAT(text, HasSubstr(R"(a\xff)"));
        EXPECT_EQ(text.find_first_of("\x1b\xff\xae"), std::string::npos);
        EXPECT_THAT(text, Not(HasSubstr("\nBcc:")));
    }
}

}  // namespace
}  // namespace jw::test
