#include <filesystem>
#include <nlohmann/json.hpp>

#include "agent/os/files.hpp"
#include "agent/script/directives.hpp"
#include "agent/script/environment.hpp"
#include "agent/script/file_names.hpp"
#include "agent/script/forms.hpp"
#include "agent/wire/queue_views.hpp"
#include "tests/unit/desk.hpp"

namespace jw {
namespace {

using Json = nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::filesystem::path headers = JOBWARDEN_SOURCE_DIR "/../shared/data/headers";

Result<Wishes> read(const std::string& text) {
    Wishes wishes;
    const std::string script = JW_TRY(clean_script(text));
    JW_TRY(read_directives(script, "job", wishes));
    std::ranges::move(foresee(script, "job", wishes), std::back_inserter(wishes.warnings));
    return wishes;
}

Json request_in(const std::string& script) {
    return Json::parse(wishes_json(must(read(script)), {}))["request"];
}

std::string refusal(const std::string& script) {
    const auto wishes = read(script);
    return wishes ? "accepted" : wishes.error().message();
}

std::vector<std::string> warnings_about(const std::string& script) {
    return warnings_of(must(read("#!/bin/sh\n" + script)));
}

TEST(Forms, TimesAreSlurmsAndRoundUpToMinutes) {
    const std::vector<std::pair<const char*, Duration>> forms{
        {"90", 90min},        {"1:30", 2min}, {"2:00:00", 2h}, {"1-2", 26h},     {"1-0:30", 1470min},
        {"0-00:00:01", 1min}, {"45s", 45s},   {"0", 0s},       {"UNLIMITED", 0s}};
    for (const auto& [text, limit] : forms) EXPECT_EQ(must(parse_time_limit(text)), limit) << text;
    for (const char* bad : {"", "-5", "1-", "1::2", ":1", "1:2:3:4", "1-2-3", "1.5", "4000000000"})
        EXPECT_FALSE(parse_time_limit(bad)) << bad;
}

TEST(Forms, OfSizesBeginningsAndHosts) {
    EXPECT_EQ(must(parse_memory_request("500")), mib(500));
    EXPECT_EQ(must(parse_memory_request("1500k")), mib(2));
    const WallTime noon = must(parse_begin("2030-03-01T12:00", {}));
    EXPECT_EQ(must(parse_begin("now+2hours", noon)), noon + 2h);
    EXPECT_EQ(must(parse_begin("4pm", noon)), noon + 4h);
    EXPECT_EQ(must(parse_begin("11:00", noon)), noon + 23h);
    EXPECT_EQ(must(parse_begin("tomorrow", noon)), noon + 12h);
    EXPECT_THAT(must(expand_hosts("n[09-10,3]x,login")), ElementsAre("n09x", "n10x", "n3x", "login"));
    EXPECT_FALSE(expand_hosts("n[0-99999][0-99999]"));
}

TEST(Directives, FollowSlurmsRules) {
    EXPECT_EQ(
        request_in("#!/bin/sh\n#SBATCH --job='a # b' -c4 --part=x ### why\n# SBATCH -n 9\n\n#SBATCH -c 2 "
                   "--mem-per-c 1g\t-t1-0\ndate\n#SBATCH -N 3\n"),
        Json::parse(
            R"({"name": "a # b", "cpus_per_task": 2, "partition": "x", "mem_per_cpu_bytes": 1073741824, "time_limit_s": 86400})"));
    EXPECT_THAT(interpreter_of("#! /usr/bin/env -S python3 -u \nx", ""),
                ElementsAre("/usr/bin/env", "-S python3 -u"));
}

TEST(Directives, AreTheSameHoweverTheFileWasSaved) {
    const std::string clean = "#!/bin/sh\n#SBATCH -J name\n#SBATCH -o out\necho\n";
    for (const std::string& saved :
         {replace_all(clean, "\n", "\r\n"), replace_all(clean, "\n", "\r"), "\xef\xbb\xbf" + clean})
        EXPECT_EQ(must(clean_script(saved)), clean);
    EXPECT_THAT(refusal(std::string("\xff\xfe#\0!\0", 6)), HasSubstr("UTF-16"));
}

TEST(Directives, AMistakeGetsItsLineItsCauseAndItsFix) {
    EXPECT_EQ(refusal("#!/bin/sh\n#SBATCH —job-name=test"),
              "job:2: \"—job-name=test\" starts with a typographic dash; retype it as --job-name=test");
    for (const auto& [line, cause] : {std::pair{"#SBATCH -J my job", "\"job\" is not an option; put a #"},
                                      {"#SBATCH --mem=16Go", "--mem: \"16Go\""},
                                      {"#SBATCH -cpus-per-task=1", "with two dashes"},
                                      {"#SBATCH --gpu=1", "ambiguous"},
                                      {"#SBATCH -n =1", "no space before the ="},
                                      {"#SBATCH --partiton=x", "did you mean --partition?"},
                                      {"#SBATCH -J “a b”", "typographic quote"},
                                      {"#SBATCH -J 'a", "not closed"},
                                      {"#SBATCH --pty", "of srun only"},
                                      {"#SBATCH -a 1-99999999", "at most 1000000"},
                                      {"#BSUB -W 1:00:00", "HOURS:MINUTES"},
                                      {"#BSUB -R rusage[mem=1", "lacks a ]"},
                                      {"#PBS -l mem=100", "read as bytes"}}) {
        EXPECT_THAT(refusal(line), testing::AllOf(testing::StartsWith("job:1: "), HasSubstr(cause)));
    }
    EXPECT_THAT(refusal("#SBATCH --mem 1G\n#SBATCH --mem-per-cpu 1G"), HasSubstr("exclude each other"));
}

TEST(Directives, WhatHasNoEffectAndWhatWillGoWrongIsWarnedOf) {
    EXPECT_THAT(warnings_about("#SBATCH -C haswell --switches=1\n#SBATCH --constraint=x\n"),
                ElementsAre("no effect on this node: --constraint, --switches"));
    EXPECT_THAT(warnings_about("#SBATCH -c 2\ncd x\n#SBATCH -c 3\n#SBATCH -t 4\n"),
                ElementsAre(HasSubstr("job:4: directives after the first command, on line 3")));
    EXPECT_THAT(warnings_about("#SBATCH -c 4\nexport OMP_NUM_THREADS=16\nmake -j8\n"),
                ElementsAre(HasSubstr("job:3: OMP_NUM_THREADS=16"), HasSubstr("job:4: this starts 8")));
    EXPECT_THAT(
        warnings_about(
            "#SBATCH -c 4\n# OMP_NUM_THREADS=16\nOMP_NUM_THREADS=$SLURM_CPUS_PER_TASK mpirun -np 4 x\n"),
        IsEmpty());
}

TEST(Directives, OfLsfAreReadByItsManual) {
    EXPECT_EQ(
        request_in("#BSUB -J \"run[1-9:2]%3\" -W 1:30 -n 4,8 -q long\n#BSUB -R \"select[mem>9] "
                   "rusage[mem=2000:scratch=5] span[ptile=2]\"\n"
                   "#BSUB -oo %J.%I -gpu num=2:mode=shared -w 'done(7) && ended(prep[*])' -N\n"),
        Json::parse(
            R"({"name": "run", "array": "1-9:2%3", "time_limit_s": 5400, "ntasks": 4, "max_tasks": 8, "partition": "long",
                "mem_bytes": 2097152000, "gres": [{"name": "scratch", "type": null, "count": 5}], "ntasks_per_node": 2, "nodes": 2,
                "output": "%A.%a", "gpus": {"name": "gpu", "type": null, "count": 2}, "mail_types": ["END"],
                "dependencies": [{"condition": "afterok", "job": "7"}, {"condition": "afterany", "job": "prep"}]})"));
}

TEST(Directives, OfPbsAreReadByItsManual) {
    EXPECT_EQ(
        request_in("#PBS -N a -joe -V -q fast@server\n#PBS -l walltime=05:00,nodes=1:ppn=8,pmem=500mb -t 1-3 "
                   "-m ae\n"),
        Json::parse(
            R"({"name": "a", "partition": "fast", "time_limit_s": 300, "nodes": 1, "ntasks_per_node": 8, "array": "1-3",
                "mem_per_cpu_bytes": 524288000, "mail_types": ["FAIL", "END"], "output": "%x.o%A.%a", "export": "ALL"})"));
    const Request packed = must(request_of(must(read("#PBS -l select=2:ncpus=8:mpiprocs=2:mem=1gb"))));
    EXPECT_EQ(std::tuple(packed.cpus, packed.tasks, packed.cpus_per_task, packed.memory),
              std::tuple(16, 4, 4, gib(2)));
    EXPECT_EQ(request_in("#PBS -l select=2:ncpus=8 -l place=scatter:excl")["nodes"], 2);
}

TEST(Directives, AgreeWithSbatchOnPublicScripts) {
    if (!std::filesystem::exists(headers)) GTEST_SKIP() << "needs " << headers;
    const std::string reference = must(read_file(headers / "slurm-22.05.jsonl"));
    for (const std::string_view line : split(reference, "\n")) {
        const Json expected = Json::parse(line);
        SCOPED_TRACE(expected.dump());
        const std::string script = must(read_file(headers / "slurm" / expected["file"].get<std::string>()));
        const auto wishes = read(script);
        if (expected.contains("refused")) {
            const std::string why = expected["refused"];
            const bool forgiven = why.find("does not look like") != std::string::npos ||
                                  why.find("--share") != std::string::npos ||
                                  why.find("--workdir") != std::string::npos;
            EXPECT_TRUE(!wishes || (forgiven && !warnings_of(*wishes).empty()));
            continue;
        }
        EXPECT_TRUE(wishes) << wishes.error().message();
        Json ours = wishes ? request_in(script) : Json();
        Json theirs = expected["request"];
        for (const char* key :
             {"name", "partition", "qos", "time_limit_s", "nodes", "ntasks", "ntasks_per_node",
              "cpus_per_task", "mem_bytes", "mem_per_cpu_bytes", "array", "exclusive"})
            EXPECT_EQ(ours[key], theirs[key]) << key;
    }
}

TEST(Directives, OfPublicLsfAndPbsScriptsAreReadOrRefusedForAKnownCause) {
    if (!std::filesystem::exists(headers)) GTEST_SKIP() << "needs " << headers;
    for (const std::string dialect : {"lsf", "pbs"}) {
        for (const auto& file : std::filesystem::directory_iterator(headers / dialect)) {
            const auto wishes = read(must(read_file(file.path())));
            if (wishes) EXPECT_EQ(name_of(wishes->dialect), dialect) << file.path();
            if (!wishes)
                EXPECT_THAT(wishes.error().message(),
                            testing::ContainsRegex("compound requirement|a ; follows|-openmp"))
                    << file.path();
        }
    }
}

TEST(JobEnvironment, ShowsAJobOnlyItsOwnGpusAsTheDriverWillNumberThem) {
    const Job job{.allocation = {.devices = {"gpu:1"}}};
    Surroundings around{.devices = {{"gpu", "", 0, "/dev/nvidia0"}, {"gpu", "", 1, "/dev/nvidia1"}}};
    EXPECT_THAT(job_environment(job, {}, {}, around), Contains("CUDA_VISIBLE_DEVICES=1"));
    around.hides_devices = true;
    EXPECT_THAT(job_environment(job, {}, {}, around),
                testing::IsSupersetOf({"CUDA_VISIBLE_DEVICES=0", "SLURM_JOB_GPUS=1"}));
    EXPECT_THAT(job_environment({}, {.environment = {"CUDA_VISIBLE_DEVICES=0,1"}}, {}, around),
                Contains("CUDA_VISIBLE_DEVICES="));
}

TEST(JobEnvironment, OfAJobSubmittedFromAnotherKeepsNothingOfThatOne) {
    const Settings settings = must(parse_settings("", "")).settings;
    Environment outer(job_environment({.request = {.cpus = 8, .array = "1"}, .task = JobRef{JobKey{1}, 1}},
                                      {}, settings, {}));
    outer.set("GOMAXPROCS", "3");
    const Environment inner(job_environment({}, {.environment = outer.entries()}, settings, {}));
    EXPECT_EQ(inner.get("OMP_NUM_THREADS"), "1");
    EXPECT_EQ(inner.get("GOMAXPROCS"), "3");
    EXPECT_FALSE(inner.get("SLURM_ARRAY_TASK_ID"));
}

TEST(JobEnvironment, FileNamesTakeSlurmsPatterns) {
    const Job task{.id = "7_3", .alias = "12", .request = {.name = "run"}, .task = JobRef{JobKey{7}, 3}};
    EXPECT_EQ(must(expand_file_pattern("%x-%A_%4a-%J.%t%%", task, 5, 2)), "run-7_0003-12.5.2%");
    EXPECT_FALSE(expand_file_pattern("%", task));
}

TEST(Forms, ADependencyWithAnEmptyJobIsRefusedAndOneOfPbsLosesItsServer) {
    EXPECT_THAT(refusal("#SBATCH -d afterok:1:"), HasSubstr("lacks a job"));
    const Wishes wishes = must(read("#PBS -W depend=afterok:7.head:8[2].head"));
    EXPECT_EQ(std::pair(wishes.dependencies.at(0).job, wishes.dependencies.at(1).job),
              (std::pair<std::string, std::string>("7", "8_2")));
}

TEST(Forms, AnExportedValueMayHoldCommasInQuotes) {
    EXPECT_THAT(exported({.exports = "A='1,2',B,C=it's"}, {"B=3", "D=4"}, {}),
                ElementsAre("A=1,2", "B=3", "C=it's"));
}

TEST(Forms, SbatchsVariablesAreReadOrWarnedAbout) {
    Wishes wishes;
    must(set_by_variable("SBATCH_MEM_PER_NODE", "2G", wishes));
    must(set_by_variable("SBATCH_CONSTRAINT", "fast", wishes));
    EXPECT_EQ(wishes.memory, gib(2));
    EXPECT_THAT(warnings_of(wishes), ElementsAre(HasSubstr("SBATCH_CONSTRAINT")));
}

}  // namespace
}  // namespace jw
