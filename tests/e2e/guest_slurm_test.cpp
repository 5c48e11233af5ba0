// Beside a real slurmctld and slurmd, whose settings know nothing of us.

#include <list>

#include "agent/base/text.hpp"
#include "agent/proc/process.hpp"
#include "tests/e2e/guest.hpp"

namespace jw::test {
namespace {

class GuestSlurm : public GuestNode {
protected:
    enum class Tracking { cgroups, cooperative };

    void SetUp() override {
        GuestNode::SetUp();
        if (HasFatalFailure()) return;
        // The daemon's scontrol is the real one, behind a script that counts the calls.
        std::filesystem::create_directory(path("bin"));
        spit(path("bin/scontrol"),
             "#!/bin/sh\necho \"$*\" >>" + path("asked") + "\nexec /usr/bin/scontrol \"$@\"\n", 0755);
        spit(path("asked"), "", 0666);
        more_variables = {"SLURM_CONF=" + path("slurm.conf"),
                          "PATH=" + path("bin") + ":" + program("") + ":/usr/sbin:/usr/bin"};
    }

    void TearDown() override {
        if (HasFailure()) std::cerr << run({"tail", "-n", "25", path("slurm.log"), path("asked")}).out;
        if (controller && controller->running()) {
            slurm({"scancel", "--partition=main"}, 0);
            await("Slurm's jobs to end", [&] { return slurm({"squeue", "-h"}, 0).out.empty(); });
        }
        nodes.clear();
        controller.reset();
        GuestNode::TearDown();
    }

    void start_slurm(Tracking tracking, const Words& names = {"n1"}, const std::string& more = "") {
        run({"ip", "addr", "add", "127.0.0.2/8", "dev",
             "lo"});  // with only 127.0.0.1, Slurm resolves nothing
        std::string settings = fmt::format(
            "ClusterName=test\nSlurmctldHost=guest(127.0.0.1)\nAuthType=auth/none\nCredType=cred/"
            "none\nSlurmUser=root\n"
            "StateSaveLocation={0}/slurm\nSlurmdSpoolDir={0}/%n\nSlurmctldPidFile={0}/"
            "c.pid\nSlurmdPidFile={0}/%n.pid\n"
            "SelectType=select/"
            "cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=60\nMpiDefault=none\n"
            "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0\nKillWait=5\nReturnToService="
            "2\nMessageTimeout=8\n"
            "JobAcctGatherType=jobacct_gather/none\nMailProg=/bin/true\nPartitionName=main Nodes=ALL "
            "Default=YES\n{1}{2}",
            directory, more,
            tracking == Tracking::cgroups ? "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\n"
                                          : "ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\n");
        for (const std::string& name : names) {
            settings += fmt::format(
                "NodeName={0} NodeHostname=guest NodeAddr=127.0.0.1 Port=1700{1} Sockets=2 CoresPerSocket=2 "
                "ThreadsPerCore=2 RealMemory=700\n",
                name, name.back());
        }
        spit(path("slurm.conf"), settings);
        spit(path("cgroup.conf"),
             fmt::format(
                 "CgroupPlugin=cgroup/"
                 "{}\nIgnoreSystemd=yes\nConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainSwapSpace=yes\n",
                 *guest()));
        // slurmd makes its scope there, whatever it tracks jobs with.
        if (*guest() == "v2") std::filesystem::create_directory("/sys/fs/cgroup/system.slice");
        controller.emplace(Words{"slurmctld", "-D", "-c"}, std::nullopt, path("slurm.log"), variables());
        for (const std::string& name : names) {
            std::filesystem::create_directory(path(name));
            const std::string slurmd = "exec slurmd -D -N " + name;
            const bool in_service = tracking == Tracking::cgroups && *guest() == "v2";
            nodes.emplace_back(
                in_service ? inside("system.slice/slurmd.service", 0, slurmd) : Words{"sh", "-c", slurmd},
                std::nullopt, path("slurm.log"), variables());
        }
        await("Slurm's nodes", [&] {
            return slurm({"sinfo", "-h", "-o", "%t %D"}, 0).out == fmt::format("idle {}\n", names.size());
        });
    }

    Ran slurm(const Words& command, Uid user = ann) { return run(command, user, variables()); }

    std::string sbatch(const std::string& script, Words options = {}) {
        options.insert(options.begin(),
                       {"sbatch", "--parsable", "-D", directory, "-o", path("%j.out"), "--wrap", script});
        const Ran ran = slurm(options);
        if (ran.status != 0) throw std::runtime_error("sbatch: " + ran.err);
        return std::string(trim(ran.out));
    }

    std::string slurm_state(const std::string& job) {
        return std::string(trim(slurm({"squeue", "-h", "-t", "all", "-j", job, "-o", "%T"}).out));
    }

    Json ending_of(const std::string& job) {
        await_job(job);
        return ending(job);
    }

    const Keys guard{{"scheduler.enabled", "false"}, {"policy.memory.action", "'kill'"}};
    std::optional<Background> controller;
    std::list<Background> nodes;
};

TEST_F(GuestSlurm, AnOffendingTaskOfAnArrayIsKilledThroughSlurmAndTheOthersRunOn) {
    start_slurm(Tracking::cgroups);
    start(guard);
    // The last task has the array's own id, which scancel would take for all of them.
    const std::string array = sbatch("[ $SLURM_ARRAY_TASK_ID = 4 ] && exec workload spin 16; sleep 600",
                                     {"--array=3-4", "-c", "2"});
    const Json found = ending_of(array + "_4");
    EXPECT_EQ(found["reason"], "thread_oversubscription");
    EXPECT_EQ(found["scheduler"], "slurm");
    EXPECT_EQ(found["user"], "ann");
    EXPECT_EQ(found["allocation"]["cpus"], 2);
    EXPECT_THAT(strings(found["actions"]), ElementsAre("warn", "throttle", "kill"));
    EXPECT_THAT(output(array), HasSubstr("jobwarden: Warning: job " + array + "_4"));
    EXPECT_THAT(output(array), HasSubstr("is being killed"));
    await("Slurm's record", [&] { return slurm_state(array + "_4") == "CANCELLED"; });
    EXPECT_EQ(slurm_state(array + "_3"), "RUNNING");
    EXPECT_EQ(row(array + "_3")["state"], "running");
    EXPECT_LE(std::ranges::count_if(split(slurp(path("asked")), "\n"),
                                    [](std::string_view line) { return line.starts_with("-d show job"); }),
              4);
}

TEST_F(GuestSlurm, ItsOwnEndingsAreExplainedAndNothingIsDoneUnlessTheActionIsSpelledOut) {
    start_slurm(Tracking::cgroups);
    const std::string early = sbatch("workload spin 16");
    await("it to run before the daemon does", [&] { return output(early) == "ready\n"; });
    start({{"scheduler.enabled", ""}, {"policy.threads.action", ""}});
    await_job(early);
    await("the whole ladder to be observed", [&] { return verdict(early)["observed_actions"].size() == 3; });
    EXPECT_THAT(strings(verdict(early)["actions"]), IsEmpty());
    EXPECT_EQ(query({"status"})["scheduling"], false);

    stop(SIGKILL);
    launch();
    slurm({"scancel", early});
    EXPECT_EQ(ending(early)["state"], "cancelled");
    EXPECT_EQ(query({"jobs", "--all"}).size(), 1U) << "a restart must not make it two jobs";

    const std::string hungry = sbatch("workload heap 200", {"--mem", "60M"});
    const std::string failing = sbatch("sleep 4; exit 3");
    EXPECT_EQ(ending_of(hungry)["reason"], "memory_limit");
    EXPECT_THAT(explanation(hungry), HasSubstr("the kernel killed workload (pid"));
    EXPECT_EQ(ending_of(failing)["exit_code"], 3);
    await_state("idle");
}

TEST_F(GuestSlurm, AnInteractiveStepIsAJobAndARequeuedJobIsJudgedAfresh) {
    start_slurm(Tracking::cgroups, {"n1"},
                "AuthInfo=cred_expire=5\nTaskProlog=" JOBWARDEN_SOURCE_DIR
                "/packaging/slurm-task-prolog.sh\n");
    start({{"scheduler.enabled", "false"},
           {"policy.threads.action", "'warn'"},
           {"policy.strays.after", "'1s'"}});
    {
        const Background step(
            {"srun", "-D", "/", "-c", "2", "sh", "-c", "echo omp=$OMP_NUM_THREADS; workload spin 16"}, ann,
            path("srun.log"), variables());
        await("the warning at the terminal",
              [&] { return slurp(path("srun.log")).find("threads busy on 2 CPUs") != std::string::npos; });
        EXPECT_THAT(slurp(path("srun.log")), HasSubstr("omp=2"));
        EXPECT_THAT(query({"status"})["strays"], IsEmpty());
        slurm({"scancel", "1"});
        ending("1");
    }
    const std::string job = sbatch("[ -n \"$SLURM_RESTART_COUNT\" ] || workload spin 16; sleep 4");
    await_job(job);
    await_action(job, "warn");
    slurm({"scontrol", "requeue", job}, 0);
    await("its second run", [&] { return verdict(job)["state"] == "completed"; });
    EXPECT_THAT(strings(verdict(job)["actions"]), IsEmpty());
    EXPECT_EQ(query({"jobs", "--all"}).size(), 3U);
}

TEST_F(GuestSlurm, OnACooperativeNodeTheLimitsAreSlurmsAndTheEnforcementOurs) {
    start_slurm(Tracking::cooperative);
    start({{"scheduler.enabled", "false"},
           {"policy.threads.action", "'throttle'"},
           {"policy.memory.action", "'kill'"}});
    const std::string wide = sbatch("echo $$ >pid; exec workload spin 16", {"-c", "2"});
    await_job(wide);
    await_action(wide, "throttle");
    EXPECT_EQ(affinity_of(pid_in("pid"))->str(), "0-1");
    EXPECT_THAT(advice(wide), HasSubstr("give it 2 threads"));

    const std::string hungry = sbatch("workload heap 120", {"--mem", "60M"});
    EXPECT_EQ(ending_of(hungry)["reason"], "memory_limit");
    EXPECT_THAT(advice(hungry), HasSubstr("#SBATCH --mem="));
    stop();
    EXPECT_EQ(affinity_of(pid_in("pid")).maybe(), cpus);
}

TEST_F(GuestSlurm, WithTheControllerDownAJobIsMeasuredAndNothingIsPunished) {
    start_slurm(Tracking::cooperative);
    const std::string job = sbatch("echo $PPID >stepd; echo $$ >pid; exec workload spin 16");
    await("it to run", [&] { return output(job) == "ready\n"; });
    controller->end(SIGTERM);
    const Background outsider({"workload", "spin", "1"}, bo);
    start({{"scheduler.enabled", "false"},
           {"policy.strays.action", "'kill'"},
           {"policy.strays.after", "'2s'"}});
    await_job(job);
    await("the stray to be spared", [&] {
        return unwrapped(ctl({"status"}).out).find("scheduler does not answer") != std::string::npos;
    });
    const Json found = expect_spared(job, -3 * beat);
    EXPECT_TRUE(found["allocation"]["cpus"].is_null());
    EXPECT_GT(row(job)["busy_threads"], 12);
    EXPECT_TRUE(read_stat(outsider.pid())->state != 'Z');
    for (const char* file : {"stepd", "pid"}) ::kill(pid_in(file), SIGKILL);  // nobody is there to end them
}

TEST_F(GuestSlurm, WhatAJobLeavesMakesAZombieThatIsDrainedKilledAndResumed) {
    start_slurm(Tracking::cooperative);
    Keys settings{{"scheduler.enabled", "false"},
                  {"agent.node_name", "'n1'"},
                  {"policy.strays.after", "'3s'"},
                  {"policy.strays.drain", "true"},
                  with_metrics};
    start(settings);
    const std::string job = sbatch("sleep 3; (setsid workload spin 2 & echo $! >pid); sleep 1");
    await_state("zombie");
    const Json stray = query({"status"})["strays"].at(0);
    EXPECT_EQ(stray["user"], "ann");
    EXPECT_EQ(stray["origin"], job);
    EXPECT_EQ(stray["processes"][0]["pid"], pid_in("pid"));
    await("the metrics", [&] { return metric(scrape(), "jobwarden_node_zombie") == 1; });
    EXPECT_GT(metric(scrape(), R"(jobwarden_stray_cpus{user="ann"})"), 1);
    const auto node_is = [&](const std::string& state) {
        return slurm({"sinfo", "-h", "-o", "%t %E"}).out.starts_with(state);
    };
    await("the drain", [&] { return node_is("drain jobwarden: "); });

    settings["policy.strays.action"] = "'kill'";
    configure(settings);
    reload();
    await("the kill", [&] { return !read_stat(pid_in("pid")); });
    await("the resume", [&] { return node_is("idle"); });
    await_state("idle");
}

TEST_F(GuestSlurm, RanksOverSshAreOnlyReportedWhileTheirUserHoldsTheNodeAndAnAdminsDrainStands) {
    start_slurm(Tracking::cgroups);
    start({{"scheduler.enabled", "false"},
           {"agent.node_name", "'n1'"},
           {"policy.strays.action", "'kill'"},
           {"policy.strays.after", "'2s'"},
           {"policy.strays.drain", "true"}});
    // An allocation with no step has nothing on the node to show for it.
    ASSERT_EQ(slurm({"salloc", "--no-shell", "-D", "/"}).status, 0);
    slurm({"scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=new fan"}, 0);
    Background rank({"workload", "spin", "1"}, ann);
    Background intruder({"env", "SLURM_JOB_ID=1", "SLURM_CPUS_ON_NODE=8", "workload", "spin", "1"}, bo);
    await("the intruder to be killed", [&] { return !intruder.running(); });
    await("the rank to be listed alone", [&] { return query({"status"})["strays"].size() == 1; });
    const Json status = query({"status"});
    EXPECT_EQ(status["strays"][0]["likely_job"], "1");
    EXPECT_EQ(status["node_state"], "busy");
    EXPECT_TRUE(rank.running());
    EXPECT_EQ(slurm({"sinfo", "-h", "-o", "%E"}).out, "new fan\n");
}

TEST_F(GuestSlurm, ALoginNodeGetsOneAnswerLedByTheNodeWhereItWentWrong) {
    start_slurm(Tracking::cgroups, {"n1", "n2"});
    std::filesystem::create_directory(path("verdicts"));
    std::filesystem::permissions(path("verdicts"),
                                 std::filesystem::perms::all | std::filesystem::perms::sticky_bit);
    const auto node_settings = [&](const std::string& name) {
        return Keys{{"scheduler.enabled", "false"},
                    {"agent.node_name", quote(name)},
                    {"agent.verdict_dir", quote(path("verdicts"))}};
    };
    Keys second = node_settings("n2");
    second.insert({{"agent.socket", quote(path("n2.sock"))}, {"agent.state_dir", quote(path("n2-state"))}});
    configure(second);
    std::filesystem::rename(path("settings.toml"), path("n2.toml"));
    const Background other({program("jobwarden"), "--config", path("n2.toml")}, std::nullopt,
                           path("slurm.log"), variables());
    start(node_settings("n1"));

    const auto from_login = [&](const std::string& id, Uid user, const Words& more = {"--json"}) {
        Words command{"--socket", path("none"), "why-killed", id, "--config", path("settings.toml")};
        command.insert(command.end(), more.begin(), more.end());
        return ctl(command, user);
    };
    const std::string job =
        sbatch("srun sh -c '[ $SLURMD_NODENAME = n2 ] && exec workload spin 16; sleep 600'", {"-N", "2"});
    Json found;
    await("both verdicts", [&] {
        found = Json::parse(from_login(job, ann).out, nullptr, false);
        return found.is_object() && found["state"] == "killed" && found["other_nodes"].size() == 1;
    });
    EXPECT_EQ(found["node"], "n2");
    EXPECT_EQ(found["reason"], "thread_oversubscription");
    EXPECT_EQ(found["other_nodes"][0]["node"], "n1");
    EXPECT_THAT(from_login(job, ann, {}).out, HasSubstr("Also on   n1"));
    EXPECT_THAT(
        unwrapped(from_login(job, bo, {}).out),
        HasSubstr("no verdict on this job. The above is only what scontrol knows: the state CANCELLED"));
}

}  // namespace
}  // namespace jw::test
