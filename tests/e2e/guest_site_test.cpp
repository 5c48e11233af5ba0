// Schedulers that cannot run here, as real cgroups in their layouts and stand-ins for their commands; strays;
// logins.

#include <pty.h>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"
#include "agent/proc/process.hpp"
#include "tests/e2e/guest.hpp"

namespace jw::test {
namespace {

class GuestSite : public GuestNode {
protected:
    void SetUp() override {
        GuestNode::SetUp();
        if (HasFatalFailure()) return;
        std::filesystem::create_directory(path("bin"));
        more_variables = {"PATH=" + path("bin") + ":" + program("") + ":/usr/sbin:/usr/bin"};
    }

    /// A command that notes its arguments in the file `calls`, and then runs `script`.
    void stand_in(const std::string& name, const std::string& script = "") {
        spit(path("bin/" + name),
             fmt::format("#!/bin/sh\ncd {}\necho \"{} $*\" >>calls\n{}\n", directory, name, script), 0755);
    }

    const Keys guard{{"scheduler.enabled", "false"}};
    const Keys strays{{"policy.strays.action", "'kill'"}, {"policy.strays.after", "'2s'"}};
};

TEST_F(GuestSite, AnLsfJobIsJudgedByItsSlotsOnThisHostAndKilledWithBkill) {
    stand_in(
        "bjobs",
        R"(echo '{"COMMAND":"bjobs","JOBS":1,"RECORDS":[{"JOBID":"42","JOBINDEX":"2","STAT":"RUN","QUEUE":"normal",
        "JOB_NAME":"fit[2]","ALLOC_SLOT":"guest.example.org:other:other","NALLOC_SLOT":"3","EXIT_CODE":"","EXIT_REASON":""}]}')");
    stand_in("bpost");
    stand_in("bkill", "kill $(cat pid)");
    make_cgroup("lsf/cluster1/job.41.900.1700000000");  // lingers, empty
    start(guard);
    const Background job(inside("lsf/cluster1/job.42[2].1234.1700000000/leaf", ann,
                                "echo $$ >" + path("pid") + "; exec workload spin 16"));
    await_job("42[2]");
    const Json found = ending("42[2]");
    EXPECT_EQ(found["reason"], "thread_oversubscription");
    EXPECT_EQ(found["allocation"]["cpus"], 2);
    EXPECT_THAT(slurp(path("calls")), HasSubstr("bpost -d jobwarden: Warning: job 42[2]"));
    EXPECT_THAT(slurp(path("calls")), HasSubstr("bkill -C jobwarden: thread_oversubscription 42[2]"));
    EXPECT_EQ(query({"jobs", "--all"}).size(), 1U);
}

TEST_F(GuestSite, PbsAndTorqueJobsAreFoundAndOneWithAnUnknownAllocationIsOnlyMeasured) {
    stand_in("qstat", R"sh(case $* in
        *7.head) printf 'Job Id: 7.head\n    job_state = R\n    queue = workq\n    exec_vnode = (other:ncpus=4)+(guest:ncp\n\tus=1:mem=524288kb)\n';;
        *8.head) printf 'Job Id: 8.head\n    job_state = R\n    exec_host = guest/0-1+other/0\n';;
        *) exit 153;; esac)sh");
    stand_in("qmsg");
    stand_in("qdel", "exit 1");
    start(guard);
    Background pbs(inside("pbs_jobs.service/jobid/7.head", ann, "exec workload spin 16"));
    const Background torque(inside("torque/8.head", bo, "exec sleep 600"));
    await_job("7.head");
    EXPECT_EQ(ending("7")["reason"], "thread_oversubscription");
    EXPECT_FALSE(pbs.running()) << "when qdel fails, the signals are ours to send";
    EXPECT_EQ(verdict("7")["allocation"]["mem_bytes"], mib(512).count);
    EXPECT_EQ(row("8.head")["cpus"], 4);

    const Background unknown(inside("torque/9.head", bo, "exec workload spin 16"));
    await_job("9.head");
    EXPECT_TRUE(expect_spared("9.head")["allocation"]["cpus"].is_null());
    EXPECT_GT(row("9.head")["busy_threads"], 12);
}

TEST_F(GuestSite, Slurm2605sOpaqueCgroupIsNamedByItsSlurmstepd) {
    stand_in("scontrol", "exit 1");
    spit(path("slurmstepd"), slurp("/bin/sleep"), 0755);
    const std::string job = "system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_batch/";
    start(guard);
    const Background task(inside(job + "user/task_0", ann, "exec workload spin 3"));
    await_state("unknown");
    const Background stepd(
        inside(job + "slurm", 0,
               "exec bash -c \"exec -a 'slurmstepd: [77.batch stepmgr]' " + path("slurmstepd") + " 600\""));
    EXPECT_EQ(await_job("77")["scheduler"], "slurm");
    await("its task to be charged",
          [&] { return row("77")["busy_threads"] > 2 && row("77")["user"] == "ann"; });
    await_state("busy");
}

TEST_F(GuestSite, ASiteCanTeachItALayout) {
    stand_in("describe", "echo cpus=2; echo name=mine");
    start(guard,
          "[[layout]]\nname = 'Ours'\ncgroups = ['batch.slice/run-{id}.scope']\nquery = ['describe', "
          "'{id}']\n");
    Background job(inside("batch.slice/run-5.scope", ann, "exec workload spin 16"));
    await_job("5");
    EXPECT_EQ(ending("5")["reason"], "thread_oversubscription");
    EXPECT_EQ(row("5")["name"], "mine");
}

TEST_F(GuestSite, InALayoutThatIsNotKnownNothingIsKilledAndTheNodeIsUnknown) {
    Keys settings = strays;
    settings.insert(with_metrics);
    start(settings);
    Background job(inside("system.slice/slurmstepd.scope/future-9/task", ann, "exec workload spin 2"));
    await_state("unknown");
    Background stray({"workload", "spin", "1"}, bo);
    await("the stray to have lasted", [&] {
        return query({"status"})["strays"].size() == 1 && query({"status"})["strays"][0]["age_s"] > 6;
    });
    EXPECT_TRUE(job.running() && stray.running());
    EXPECT_THAT(unwrapped(ctl({"status"}).out), HasSubstr("future-9 is of a layout that is not known"));
    EXPECT_EQ(metric(scrape(), "jobwarden_discovery_ok"), 0);
}

TEST_F(GuestSite, AUserWhoImitatesAJobIsAStrayAndServicesRootAndTheAllowedAreNot) {
    spit(path("slurmstepd"), slurp(program("workload")), 0755);
    spit(path("backup"), slurp(program("workload")), 0755);
    Keys settings = strays;
    settings.insert({{"policy.strays.allow_users", "['bo']"},
                     {"policy.strays.allow_programs", "[" + quote(path("back*")) + "]"}});
    start(settings);
    Background root({"workload", "spin", "1"});
    Background system_user({"workload", "spin", "1"}, games);
    Background allowed_user({"workload", "spin", "1"}, bo);
    Background allowed_program({path("backup"), "spin", "1"}, ann);
    Background service(inside("system.slice/portal.service", ann, "exec workload spin 1"));
    Background idle_shell({"sleep", "600"}, ann);
    Background impostor(
        inside("user.slice/user-2001.slice/user@2001.service/system.slice/slurmstepd.scope/job_5", ann,
               "exec bash -c \"exec -a 'slurmstepd: [5.batch]' " + path("slurmstepd") + " spin 1\""));
    await("the impostor to be killed", [&] { return !impostor.running(); });
    await_state("idle");
    EXPECT_THAT(query({"jobs", "--all"}), IsEmpty());
    for (Background* spared : {&root, &system_user, &allowed_user, &allowed_program, &service, &idle_shell})
        EXPECT_TRUE(spared->running());
}

TEST_F(GuestSite, UnderProcfsStraysAreThrottledUntilTheirUserHasAJobHere) {
    mode = procfs;
    start({{"policy.strays.action", "'throttle'"}, {"policy.strays.after", "'2s'"}});
    const Background stray({"workload", "spin", "3"}, ann);
    await("the throttle", [&] { return affinity_of(stray.pid())->size() == 1; });
    EXPECT_EQ(query({"status"})["node_state"], "zombie");
    submit("sleep 600", {}, ann);
    submit("sleep 600", {}, ann);
    await("the lift", [&] { return affinity_of(stray.pid()).maybe() == cpus; });
    await("both jobs to count", [&] { return query({"status"})["strays"][0]["likely_job"] == "ambiguous"; });
}

TEST_F(GuestSite, ALoginIsToldOnItsTerminalThrottledAndReleased) {
    int master = -1;
    int slave = -1;
    ASSERT_EQ(::openpty(&master, &slave, nullptr, nullptr, nullptr), 0);
    const std::array terminal{Fd(master), Fd(slave)};
    ASSERT_TRUE(::fchown(slave, ann, ann) == 0 && ::fcntl(master, F_SETFL, O_NONBLOCK) == 0);
    std::string screen;
    const auto shows = [&](const std::string& text) {
        std::array<char, 4096> buffer{};
        screen.append(buffer.data(), static_cast<std::size_t>(
                                         std::max<ssize_t>(::read(master, buffer.data(), buffer.size()), 0)));
        return unwrapped(replace_all(screen, "\r", "")).find(text) != std::string::npos;
    };
    start({},
          "[policy.logins]\ncpus = 1\nmemory = '30M'\naction = 'throttle'\nwarn_after = '2s'\nthrottle_after "
          "= '4s'\nthrottle_for = '8s'\n");
    Background heavy(
        inside("user.slice/user-2001.slice/session-1.scope", ann, "workload heap 50 & exec workload spin 4"));
    const Background light(inside("user.slice/user-2002.slice/session-2.scope", bo, "exec sleep 600"));
    const std::string slice = *guest() == "v2" ? "/sys/fs/cgroup/user.slice/user-2001.slice/"
                                               : "/sys/fs/cgroup/cpu/user.slice/user-2001.slice/";
    const auto quota = [&] { return slurp(slice + (*guest() == "v2" ? "cpu.max" : "cpu.cfs_quota_us")); };
    const std::string unlimited = quota();

    await("the throttle", [&] { return shows("now held to 1 CPU for 8s"); });
    EXPECT_THAT(quota(), testing::StartsWith("100000"));
    if (*guest() == "v2") EXPECT_GT(std::stoull(slurp(slice + "memory.high")), mib(50).count);
    EXPECT_THAT(
        unwrapped(ctl({"why-throttled"}, ann).out),
        testing::ContainsRegex("ann is held to 1 CPU until .* where each user may have 1.* workload"));
    EXPECT_THAT(query({"why-throttled"}, bo), IsEmpty());
    await("the expiry", [&] { return shows("has expired"); });
    EXPECT_TRUE(heavy.running());
    stop();
    EXPECT_EQ(quota(), unlimited);
}

}  // namespace
}  // namespace jw::test
