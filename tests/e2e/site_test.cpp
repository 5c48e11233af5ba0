// What a site configures: exceptions, notices, the I/O limit, replay and metrics.

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

using Site = Node;

TEST_F(Site, RulesDifferByUserAndGroup) {
    start({}, R"(
        [[policy.override]]
        users = ["nobody"]
        exempt = true
        [[policy.override]]
        groups = ["5"]
        threads.action = "warn")");
    const std::string exempt = submit("workload spin 16", {}, nobody);
    const std::string warned = submit("workload spin 16", {}, games);
    await("the exempt job to pass the last rung",
          [&] { return verdict(exempt)["observed_actions"].size() == 3; });
    watch_for(warned, beat);
    EXPECT_THAT(strings(verdict(exempt)["actions"]), IsEmpty());
    EXPECT_THAT(strings(verdict(warned)["actions"]), ElementsAre("warn"));
}

TEST_F(Site, SustainedIoIsLeftAloneUntilALimitIsSet) {
    start();
    const std::string job =
        submit("while :; do dd if=/dev/zero of=data bs=1M count=2 conv=fsync status=none; sleep 0.05; done");
    expect_spared(job, -2 * beat);
    configure({{"policy.io.limit", "'1M'"},
               {"policy.io.action", "'kill'"},
               {"policy.io.warn_after", "'1s'"},
               {"policy.io.kill_after", "'2s'"}});
    reload();
    const Json found = ending(job);
    EXPECT_EQ(found["reason"], "io_limit");
    EXPECT_THAT(strings(found["actions"]), ElementsAre("warn", "kill"));
    EXPECT_THAT(strings(found["findings"]), Contains("heavy_io"));
}

TEST_F(Site, NoticesGoToTheCommandAndByMailAsTheUserUpToALimit) {
    spit(path("hook"), "#!/bin/sh\ncd " + directory + "; cat >new.$$; mv new.$$ $JOBWARDEN_EVENT.json\n",
         0755);
    spit(path("sendmail"), "#!/bin/sh\ncd " + directory + "; { echo \"$(id -u) $*\"; cat; } >>mail\n", 0755);
    start({{"notify.command", "[" + quote(path("hook")) + "]"},
           {"notify.mail", "true"},
           {"notify.sendmail", quote(path("sendmail"))},
           {"notify.mail_domain", "'example.org'"},
           {"notify.per_user_per_hour", "2"}});
    const std::string job = submit("workload spin 16", {}, nobody);
    ending(job);

    const Json notice = Json::parse(slurp(path("warn.json")));
    EXPECT_EQ(notice["verdict"]["job"], job);
    EXPECT_EQ(notice["reason"], "thread_oversubscription");
    EXPECT_THAT(slurp(path("mail")), HasSubstr("65534 -t -i\nTo: nobody@example.org\n"));
    EXPECT_THAT(slurp(path("mail")), HasSubstr("Throttled: job"));
    EXPECT_THAT(log(), HasSubstr("has had 2 notices this hour"));
    EXPECT_EQ(slurp(path("kill.json")), "");
    EXPECT_THAT(output(job), HasSubstr("is being killed")) << "the job's own output is never limited";
}

TEST_F(Site, ANotifyCommandThatHangsDelaysNothing) {
    start({{"notify.command", "['/bin/sh', '-c', 'while [ -d " + directory + " ]; do sleep 0.2; done']"}});
    EXPECT_EQ(ending(submit("workload spin 16"))["reason"], "thread_oversubscription");
}

TEST_F(Site, ReplayListsWhomOtherSettingsWouldHaveHit) {
    start({{"policy.threads.action", "'observe'"}});
    const std::string offender = submit("workload spin 16");
    const std::string innocent = submit("workload spin 1");
    watch_for(offender, 5 * beat);
    const auto replay = [&](const std::string& settings) {
        spit(path("other.toml"), "[policy.threads]\nwarn_after = '1s'\nkill_after = '3s'\n" + settings);
        return query({"replay", "--config", path("other.toml"), "--since", "1h"});
    };
    const Json strict = replay("action = 'kill'");
    EXPECT_EQ(strict["jobs_replayed"], 2);
    ASSERT_EQ(strict["jobs"].size(), 1U);
    EXPECT_EQ(strict["jobs"][0]["job"], offender);
    EXPECT_THAT(strings(strict["jobs"][0]["actions"]), ElementsAre("warn", "throttle", "kill"));
    EXPECT_THAT(replay("action = 'kill'\nbusy_factor = 20")["jobs"], IsEmpty());
    EXPECT_EQ(row(offender)["state"], "running");

    stop();
    const Ran offline = ctl({"replay", "--config", path("settings.toml")});
    EXPECT_THAT(unwrapped(offline.out), HasSubstr("Of 2 jobs"));
    EXPECT_THAT(offline.out, HasSubstr("observe"));
}

TEST_F(Site, MetricsShowEachJob) {
    start({with_metrics, {"policy.threads.action", "'warn'"}});
    const std::string job = submit("workload spin 16", {"--mem", "100M"});
    const std::string labels = fmt::format(R"({{jobid="{}",scheduler="jobwarden",user="root"}})", job);
    std::string page;
    await("the warning to be counted", [&] {
        page = scrape();
        return metric(page, R"(jobwarden_actions_total{action="warn",reason="thread_oversubscription"})") ==
               1;
    });
    EXPECT_GT(metric(page, "jobwarden_job_cpu_seconds_total" + labels), 0.5);
    EXPECT_GT(metric(page, "jobwarden_job_cpu_demand_seconds_total" + labels), 8);
    EXPECT_GT(metric(page, "jobwarden_job_busy_threads" + labels), 14);
    EXPECT_EQ(metric(page, "jobwarden_job_cpus" + labels), 1);
    EXPECT_GT(metric(page, "jobwarden_job_memory_bytes" + labels), 0);
    EXPECT_EQ(metric(page, "jobwarden_job_memory_limit_bytes" + labels), mib(100).real());
    EXPECT_EQ(metric(page, R"(jobwarden_sensor_info{sensor="ebpf"})"), 1);
}

}  // namespace
}  // namespace jw::test
