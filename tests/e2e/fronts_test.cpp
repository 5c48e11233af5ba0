// sbatch, squeue, bsub and their kin.

#include <filesystem>
#include <regex>

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

class Fronts : public Node {
protected:
    Ran front(const std::string& line, std::optional<Uid> user = {}) {
        return run({"sh", "-c", fmt::format("cd {}; PATH={}:$PATH; {}", directory, program("fronts"), line)},
                   user, variables());
    }
};

/// Times and priorities differ from run to run; the columns that hold them do not.
std::string without_figures(const std::string& text) {
    const std::string timeless = std::regex_replace(
        text, std::regex(R"(\w{3} \w{3} \d\d [\d:]{8} \d{4}|\d{4}-\d\d-\d\dT[\d:]{8})"), "DATE");
    return std::regex_replace(timeless, std::regex(R"(\b0:\d\d\b)"), "0:00");
}

TEST_F(Fronts, PrintWhatRealSlurmPrints) {
    Background slurm({JOBWARDEN_SOURCE_DIR "/tests/peers/slurm.sh", path("slurm")}, {}, path("slurm.log"));
    const auto real = [&](const std::string& line) {
        return run({"nsenter", "-n", "-u", "-t", std::to_string(slurm.pid()), "sh", "-c",
                    fmt::format("cd {}; {}", directory, line)},
                   {}, {"SLURM_CONF=" + path("slurm/slurm.conf")});
    };
    await("Slurm", [&] { return slurp(path("slurm.log")).find("ready") != std::string::npos; });
    std::vector<std::pair<std::string, std::string>> answers;
    const auto ask = [&](const std::string& line) {
        const Ran theirs = real(line);
        EXPECT_EQ(theirs.status, 0) << line << ": " << theirs.err;
        answers.emplace_back(line, without_figures(theirs.out));
    };
    for (const char* line :
         {"squeue", "sinfo", "sbatch -J a-long-name -t 90 -L spectre:5 --wrap 'sleep 600'",
          "sbatch --parsable -H -p long -t 1-0 --wrap true", "sbatch -d afterok:1 -a 1-5%2 -t 5 --wrap true"})
        ask(line);
    await("Slurm's first job",
          [&] { return real("squeue -ho %t%r -j 1,3 -S i").out == "RNone\nPDDependency\n"; });
    for (const char* line : {"squeue", "squeue -l", "squeue -h -u root -t PD -o '%i|%10j|%.5C|%l|%r|%N'",
                             "squeue -r -p main -ho '%i %K %F'", "squeue -o %Q -j 2", "sinfo", "sinfo -l",
                             "sinfo --summarize", "sinfo -N", "sinfo -ho '%P %C %c'", "scontrol show lic",
                             "scontrol show hostnames 'n[08-10],x'", "sprio -w"})
        ask(line);
    ask("scontrol show job 1 | tr ' ' '\\n' | grep -E "
        "'^(JobId|JobName|UserId|JobState|TimeLimit|Partition|NodeList|NumCPUs|WorkDir|StdOut|ExitCode)='");
    ask("scancel -u root");
    await("Slurm's jobs to end", [&] { return real("squeue -h").out.empty(); });
    slurm.end(SIGTERM);

    // Only now, or the daemon would find Slurm's job and guard it.
    start({{"agent.node_name", "'n1'"}},
          "partition.main.default = true\npartition.long.max_time = '2d'\nresource.spectre.count = 200\n");
    for (const auto& [line, theirs] : answers) EXPECT_EQ(without_figures(front(line).out), theirs) << line;
}

TEST_F(Fronts, RunASnakemakePipeline) {
    start();
    spit(path("Snakefile"),
         "rule all:\n  input: 'sum'\n"
         "rule part:\n  output: 'part{n}'\n  shell: 'echo {wildcards.n} $SLURM_JOB_NAME >{output}'\n"
         "rule sum:\n  input: 'part1', 'part2'\n  output: 'sum'\n  threads: 2\n  shell: 'cat {input} "
         ">{output}; echo $SLURM_CPUS_PER_TASK >>{output}'\n");
    spit(path("status"),
         "#!/bin/sh\ncase $(sacct -nPX -j $1 -o State) in COMPLETED) echo success;; PENDING|RUNNING) echo "
         "running;; *) echo failed;; esac\n",
         0755);
    // With CI set, Snakemake polls every second.
    const Ran ran = front(
        "CI=true snakemake --jobs 2 --cluster 'sbatch --parsable -J {rule} -c {threads} -t 5' "
        "--cluster-status ./status --cluster-cancel scancel");
    EXPECT_EQ(ran.status, 0) << ran.err;
    EXPECT_EQ(slurp(path("sum")), "1 part\n2 part\n2\n");
}

TEST_F(Fronts, AccountForJobsAndRefuseWhatTheyDoNotKnow) {
    start();
    EXPECT_EQ(front("printf '#!/bin/sh\\nexit 3' | sbatch -W -J three").status, 3);
    EXPECT_EQ(front("sacct -j 1").out,
              "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode \n"
              "------------ ---------- ---------- ---------- ---------- ---------- -------- \n"
              "1                 three    default                     1     FAILED      3:0 \n");
    EXPECT_EQ(front("sacct -n", nobody).out, "");
    EXPECT_EQ(front("salloc -n 2 sh -c 'echo $SLURM_NTASKS; srun echo task'").out, "2\ntask\ntask\n");
    front("sbatch -c 2 --wrap 'sleep 600'; sbatch -a 1-3 --wrap true; scancel '4_[1-2]'");
    EXPECT_EQ(front("squeue -ho %i").out, "4_[3]\n3\n");
    EXPECT_THAT(front("sprio -ho '%i %r'").out, "4 default\n");
    EXPECT_THAT(front("sshare -nP").out, HasSubstr("\n root|root|1|1.000000|"));
    for (const char* line :
         {"squeue --federation", "squeue -o %Z", "squeue -t asleep", "sinfo --reservation",
          "sacct -o AveVMSize", "scontrol update job=3", "scancel", "scancel -u ''", "scancel '4_[1'",
          "bkill 0 3", "bsub -I -i file true", "srun --mpi=pmix true", "bsub -Zs true", "bjobs -z"}) {
        const Ran ran = front(line);
        EXPECT_EQ(ran.status, 2) << line;
        EXPECT_THAT(ran.err, testing::StartsWith(std::string(split(line, " ").front()) + ": "));
    }
    EXPECT_EQ(front("scancel -u root", nobody).status, 0);
    EXPECT_EQ(row("3")["state"], "running");
}

TEST_F(Fronts, SpeakLsf) {
    start({{"agent.node_name", "'n1'"}});
    EXPECT_EQ(front("printf '#BSUB -J first -n 1,8\\nsleep 600' | bsub").out,
              "Job <1> is submitted to default queue <default>.\n");
    front("bsub -J second -w 'ended(first)' -o %J.out echo 'a  b' '$LSB_JOBID'");
    EXPECT_THAT(front("bjobs").out,
                HasSubstr("\n1       root    RUN   default    n1          2*n1        first      "));
    EXPECT_THAT(front("bjobs -p -noheader").out,
                testing::MatchesRegex("2 +root +PEND .*\n it depends on other jobs;\n"));
    EXPECT_THAT(unwrapped(front("bqueues").out), HasSubstr("default 0 Open:Active - - - - 3 1 2 0"));
    EXPECT_THAT(unwrapped(front("bhosts").out), HasSubstr("n1 closed - 2 2 2 0 0 0"));
    EXPECT_EQ(front("bjobs", nobody).err, "No unfinished job found\n");
    EXPECT_EQ(front("bkill 1").out, "Job <1> is being terminated\n");
    ending("2");
    EXPECT_EQ(output("2"), "a  b 2\n");
    EXPECT_THAT(front("bjobs -d").out, testing::AllOf(HasSubstr("EXIT"), HasSubstr("DONE")));
    EXPECT_EQ(front("bsub -I echo here").out, "here\n");
}

TEST_F(Fronts, CancellingWhatWaitsStartsNothingAndSparesWhatRuns) {
    start();
    front("sbatch -t 60 --wrap 'sleep 600'; sbatch -c 2 --wrap true; sbatch -a 1-3 --wrap 'touch ran'");
    EXPECT_EQ(front("scancel -t PENDING --me").status, 0);
    EXPECT_EQ(front("squeue -ho %i").out, "1\n");
    EXPECT_EQ(front("sacct -nPX -o Start -j 3").out.find('T'), std::string::npos);
}

TEST_F(Fronts, AnInteractiveBsubHonoursItsInterpreterAndIsNoArray) {
    start();
    EXPECT_EQ(front("printf '#!/bin/bash\\necho ${BASH_VERSION:+bash}' | bsub -I").out, "bash\n");
    EXPECT_THAT(front("bsub -I -J 'a[1-2]' true").err, HasSubstr("cannot be interactive"));
    EXPECT_EQ(front("B=2 salloc srun --export=A=1 /bin/sh -c 'echo $A$B $SLURM_PROCID'").out, "1 0\n");
}

TEST_F(Fronts, EachListsItsOptions) {
    for (const auto& link : std::filesystem::directory_iterator(program("fronts"))) {
        const std::string name = link.path().filename();
        EXPECT_THAT(front(name + " --help").out, testing::StartsWith("Usage: " + name));
    }
}

}  // namespace
}  // namespace jw::test
