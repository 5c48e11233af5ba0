// Advice on real runtimes. Each test follows the advice to the letter, and the finding must go away.

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

class Advice : public NodeIn {
protected:
    /// Runs `command` until it is warned, and returns the lines that it is told to paste.
    std::string convict(const std::string& command, const Words& options = {}) {
        job = submit(command, options);
        await_action(job, "throttle");
        text = explanation(job);
        const Json fixes = verdict(job)["fixes"];
        cancel(job);
        return join(strings(fixes.at(0)["lines"]), "\n");
    }

    void expect_cured(const std::string& command, const Words& options = {}) {
        const std::string cured = submit(command, options);
        await("it to get going", [&] { return row(cured)["cpu_use"] > 0.8; });
        expect_spared(cured, -beat);
    }

    const Keys throttle{{"policy.threads.action", "'throttle'"}};
    std::string job;
    std::string text;
};
JW_IN_MODES(Advice, ebpf, rootless);

TEST_P(Advice, NumpyIsToldTheOpenBlasVariable) {
    // OpenBLAS starts no more threads than it sees CPUs, and it sees two.
    spit(path("blas.py"), "import numpy\na = numpy.ones((1000, 1000))\nwhile True: a @ a\n");
    start({{"policy.threads.action", "'throttle'"},
           {"scheduler.bind", "false"},
           {"policy.threads.use_slack", "0.2"}});
    const Words options{"--no-thread-presets"};
    const std::string fix = convict("/usr/bin/python3 blas.py", options);
    EXPECT_EQ(fix, "export OPENBLAS_NUM_THREADS=1");
    EXPECT_THAT(text, HasSubstr("started by OpenBLAS"));
    expect_cured(fix + "\n/usr/bin/python3 blas.py", options);
}

TEST_P(Advice, NestedOpenMpIsToldOneThreadAWorker) {
    start(throttle);
    const std::string workers = "\nopenmp 600 & openmp 600";
    const std::string fix = convict("export OMP_NUM_THREADS=4" + workers, {"-c", "2"});
    EXPECT_EQ(fix, "export OMP_NUM_THREADS=1");
    EXPECT_THAT(text, HasSubstr("2 workers with 4 busy threads each (2 x 4), started by OpenMP"));
    expect_cured("export OMP_NUM_THREADS=4\n" + fix + workers, {"-c", "2"});
}

TEST_P(Advice, APythonPoolIsToldItsSizeAndNoThreadVariable) {
    const auto write_program = [&](const std::string& pool) {
        spit(path("pool.py"), "import multiprocessing, numpy\ndef f(_):\n    while True: pass\n" + pool +
                                  ".map(f, range(64), 1)\n");
    };
    start(throttle);
    write_program("multiprocessing.Pool(16)");
    const std::string fix = convict("/usr/bin/python3 pool.py", {"-c", "2"});
    EXPECT_EQ(fix, "multiprocessing.Pool(2)");
    EXPECT_THAT(text, Not(HasSubstr("NUM_THREADS")));
    write_program(fix);
    expect_cured("/usr/bin/python3 pool.py", {"-c", "2"});
}

TEST_P(Advice, AJvmIsToldItsProcessorCount) {
    spit(path("Streams.java"), R"(
        class Streams { public static void main(String[] a) {
            java.util.stream.IntStream.range(0, 1000).parallel().forEach(i -> { while (System.nanoTime() != 0); });
        } })");
    start(throttle);
    // As on a cooperative node of 16 CPUs.
    const std::string node = "export JAVA_TOOL_OPTIONS='-XX:-UsePerfData -XX:ActiveProcessorCount=16'\n";
    const std::string fix = convict(node + "java Streams.java");
    EXPECT_THAT(fix, HasSubstr("-XX:ActiveProcessorCount=1"));
    EXPECT_THAT(text, HasSubstr("started by the JVM"));
    expect_cured(node + fix + "\njava Streams.java");
}

TEST_F(Node, ALibraryThatIsOnlyLoadedIsNotCalledTheCause) {
    start();
    const std::string job =
        submit("LD_PRELOAD=libgomp.so.1 ASAN_OPTIONS=verify_asan_link_order=0 workload spin 16",
               {"--no-thread-presets"});
    EXPECT_EQ(ending(job)["evidence"]["processes"][0]["runtime_certain"], false);
    EXPECT_THAT(advice(job), HasSubstr("OpenMP loaded, which may or may not be the cause"));
}

TEST_F(Node, ASiteCanTeachItARuntime) {
    start({}, "[[runtime]]\nname = 'SiteSolver'\nthreads = ['workload']\nvariables = ['SOLVER_THREADS']\n");
    const std::string job = submit("workload spin 16");
    ending(job);
    EXPECT_THAT(advice(job), HasSubstr("export SOLVER_THREADS=1"));
}

TEST_F(Node, JobsStartWithThreadCountsUnlessTheUserOrTheSiteSaysOtherwise) {
    const std::string show =
        "echo omp=$OMP_NUM_THREADS go=$GOMAXPROCS blas=$OPENBLAS_NUM_THREADS$MKL_NUM_THREADS";
    const auto shown = [&](const std::string& id) {
        ending(id);
        return output(id);
    };
    start();
    EXPECT_EQ(shown(submit(show, {"-c", "2"})), "omp=2 go=2 blas=\n");
    EXPECT_EQ(shown(submit(show, {"--no-thread-presets"})), "omp= go= blas=\n");
    const Ran own = run({"env", "OMP_NUM_THREADS=7", "agentctl", "submit", "--parsable", "-D", directory,
                         "-o", "%j.out", "--wrap", show},
                        {}, variables());
    EXPECT_EQ(shown(std::string(trim(own.out))), "omp=7 go=1 blas=\n");
    configure({{"scheduler.preset_threads", "false"}});
    reload();
    EXPECT_EQ(shown(submit(show)), "omp= go= blas=\n");
}

using Report = NodeIn;
JW_IN_MODES(Report, ebpf, rootless);

TEST_P(Report, ShowsWasteAndIoAndTheRequestToMakeNext) {
    start();
    const std::string job = submit(
        "dd if=/dev/zero of=data bs=1M count=40 conv=fsync status=none; timeout 3 workload heap 50; true",
        {"-c", "2", "--mem", "1G", "-t", "60"});
    watch_for(job, beat);
    EXPECT_THAT(ctl({"report", job}).out, HasSubstr("Going by the run so far"));
    EXPECT_THAT(strings(ending(job)["findings"]), ElementsAre("idle_cpus", "unused_memory"));
    const Json report = query({"report", job});
    EXPECT_LT(report["efficiency"]["cpu"], 0.25);
    EXPECT_NEAR(report["efficiency"]["memory"], 0.055, 0.02);
    EXPECT_NEAR(report["io"]["written_bytes"], mib(40).real(), mib(4).real());
    EXPECT_GT(report["timeline"].size(), 4U);
    EXPECT_THAT(strings(report["next_request"]["lines"]),
                ElementsAre(testing::MatchesRegex("agentctl submit -c 1 --mem (64|80|96)M -t 0:02:00 ...")));
    EXPECT_THAT(strings(report["actions"]), IsEmpty());
}

}  // namespace
}  // namespace jw::test
