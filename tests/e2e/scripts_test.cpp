// What a script from another cluster finds when it runs.

#include <filesystem>

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

namespace fs = std::filesystem;

class Scripts : public Node {
protected:
    /// From a directory that is not the user's home.
    std::string run_script(const std::string& text, Words options = {}) {
        fs::create_directory(path("work"));
        spit(path("work/job"), text);
        options.insert(options.begin(),
                       {"env", "-C", path("work"), "MINE=1", "agentctl", "submit", "--parsable", "--wait"});
        options.emplace_back("job");
        const Ran ran = run(options, {}, variables());
        EXPECT_EQ(ran.status, 0) << ran.err;
        return std::string(trim(ran.out));
    }

    /// The events in the subjects of the mails so far, by job.
    Words mails() {
        Words events;
        for (const auto& file : fs::directory_iterator(directory)) {
            if (file.path().extension() != ".mail") continue;
            const std::string text = slurp(file.path());
            const auto words =
                split(split(text, "\n").at(1), " ");  // Subject: jobwarden: job ID on NODE: EVENT
            events.push_back(fmt::format("{} {}", words.at(3), words.at(6)));
        }
        std::ranges::sort(events);
        return events;
    }
};

TEST_F(Scripts, OfSlurmReadTheirVariablesAndTheCommandLineWins) {
    start({{"agent.node_name", "'n1'"}});
    run_script(
        "#!/bin/sh\n#SBATCH -J a --mem-per-cpu=10 -n 2 --export=NONE\n#SBATCH -o %x-%j.out\n"
        "echo $SLURM_JOB_ID $SLURM_NTASKS $SLURM_CPUS_PER_TASK $OMP_NUM_THREADS $SLURM_JOB_NODELIST "
        "$SLURM_MEM_PER_NODE $SLURM_SUBMIT_DIR [$MINE] $USER\n",
        {"-J", "b", "--mem", "50", "-w", "n[1]"});
    EXPECT_EQ(slurp(path("work/b-1.out")), "1 2 1 1 n1 50 " + path("work") + " [] root\n");
    EXPECT_THAT(ctl({"submit", "-w", "n2", "--wrap", "true"}).err, HasSubstr("beside Slurm"));
}

TEST_F(Scripts, OfLsfAndPbsReadTheirOwnVariablesAndHostFiles) {
    start({{"agent.node_name", "'n1'"}});
    run_script(
        "#BSUB -J x[4] -n 2 -o %J.%I\necho $LSB_JOBID $LSB_JOBINDEX $LSB_HOSTS $LSB_DJOB_NUMPROC $(cat "
        "$LSB_DJOB_HOSTFILE) $MINE\n");
    EXPECT_EQ(slurp(path("work/1.4")), "1 4 n1 n1 2 n1 n1 1\n");

    spit(path(".profile"), "export LOGGED_IN=yes\n");
    const std::string job = run_script(
        "#!/bin/sh\n#PBS -N y -l nodes=1:ppn=2 -v A=b\necho $PWD $PBS_O_WORKDIR $(cat $PBS_NODEFILE) $A "
        "[$MINE] $LOGGED_IN; echo e >&2\n");
    EXPECT_EQ(slurp(path("work/y.o" + job)), fmt::format("{0} {0}/work n1 n1 b [] yes\n", directory));
    EXPECT_THAT(slurp(path("work/y.e" + job)), testing::EndsWith("e\n"));
}

TEST_F(Scripts, CheckNeedsNoDaemonAndTouchesNoFile) {
    const std::string saved = "\xef\xbb\xbf#!/bin/sh\r\n#SBATCH -c 4 -N 2\r\nexport OMP_NUM_THREADS=16\r\n";
    spit(path("job"), saved);
    const Json checked = query({"check", path("job")});
    EXPECT_EQ(checked["dialect"], "slurm");
    EXPECT_EQ(checked["request"], Json::parse(R"({"nodes": 2, "cpus_per_task": 4})"));
    EXPECT_THAT(strings(checked["warnings"]),
                ElementsAre(HasSubstr("job:3: OMP_NUM_THREADS=16"), HasSubstr("2 nodes")));
    EXPECT_EQ(slurp(path("job")), saved);
    spit(path("job"), "#SBATCH --mem=4X\n");
    EXPECT_EQ(ctl({"check", path("job")}).status, 1);
    EXPECT_THAT(ctl({"check", "/dev/zero"}).err, HasSubstr("larger than"));
}

TEST_F(Scripts, TheirTmpdirIsRemovedAsTheUserWhateverIsInIt) {
    fs::create_directories(path("private"));
    spit(path("private/precious"), "root's");
    fs::create_directory(path("tmp"));
    fs::permissions(path("tmp"), fs::perms::all | fs::perms::sticky_bit);
    start({{"scheduler.tmp_dir", quote(path("tmp"))}});
    for (const std::string script :
         {"cd $TMPDIR && mkdir -p a/b && touch a/b/c && ln -s $OLDPWD/private link && chmod 0 a/b a .",
          "rmdir $TMPDIR && ln -s $PWD/private $TMPDIR"}) {
        EXPECT_EQ(ending(submit(script, {}, nobody))["state"], "completed");
        EXPECT_TRUE(fs::is_empty(path("tmp")));
    }
    EXPECT_EQ(slurp(path("private/precious")), "root's");

    const std::string orphan = submit("touch $TMPDIR/file; echo $PPID >supervisor; sleep 600", {}, nobody);
    ::kill(pid_in("supervisor"), SIGKILL);
    cancel(orphan);
    await("the daemon to remove it", [&] { return fs::is_empty(path("tmp")); });
}

TEST_F(Scripts, GetTheSignalThatTheyAskForBeforeTheirLimit) {
    start();
    const std::string script =
        submit("trap 'echo script; exit 0' USR1; sleep 600 & wait", {"-t", "100s", "--signal=B:USR1@99"});
    const std::string steps =
        submit(R"(srun sh -c "trap 'echo task; exit' USR2; sleep 600 & wait"; echo spared)",
               {"-t", "100s", "--signal=USR2@98"});
    EXPECT_EQ(ending(script)["state"], "completed");
    EXPECT_EQ(output(script), "script\n");
    ending(steps);
    EXPECT_EQ(output(steps), "task\nspared\n");
}

TEST_F(Scripts, GetEachMailThatTheyAskForAndNoOther) {
    spit(path("sendmail"),
         "#!/bin/sh\ncd " + directory +
             "; cat >$$; grep -q '(time_limit)' $$ && grep -q ': kill' $$ || mv $$ $$.mail\n",
         0755);
    start({{"notify.mail", "true"}, {"notify.sendmail", quote(path("sendmail"))}});
    submit("sleep 600", {"-t", "3s", "--mail-type=TIME_LIMIT,TIME_LIMIT_50,TIME_LIMIT_80,TIME_LIMIT_90"});
    submit("false", {"--mail-type=ALL"});
    submit("true", {"--mail-type=FAIL"});
    submit("true", {"--mail-type=ALL", "-d", "afterok:2"});
    const std::string again =
        submit_ready("echo ready; [ -n \"$SLURM_RESTART_COUNT\" ] || sleep 600", {"--mail-type=REQUEUE,END"});
    ctl({"requeue", again});
    ending(submit("true", {"-a", "1-2", "--mail-type=BEGIN,END"}));
    submit("true", {"-a", "1-2", "--mail-type=END,ARRAY_TASKS"});
    const Words expected{"1 TIME_LIMIT", "1 TIME_LIMIT_50",  "1 TIME_LIMIT_80", "1 TIME_LIMIT_90", "2 BEGIN",
                         "2 FAIL",       "4 INVALID_DEPEND", "5 END",           "5 REQUEUE",       "6 END",
                         "6_1 BEGIN",    "9_1 END",          "9_2 END"};
    await("the mails", [&] { return mails().size() >= expected.size(); });
    EXPECT_EQ(mails(), expected);
}

}  // namespace
}  // namespace jw::test
