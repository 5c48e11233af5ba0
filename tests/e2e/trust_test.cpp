// The daemon is root among users. Nothing may be done with root's rights, or to another user.

#include <sys/stat.h>

#include <filesystem>

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

using Trust = Node;
namespace fs = std::filesystem;

TEST_F(Trust, AJobHasItsOwnersIdsAndNothingOfTheDaemons) {
    start();
    const std::string job = submit(
        "id -u; id -G; ls /proc/self/fd | xargs; grep -E 'CapEff|SigBlk|SigIgn' /proc/self/status | cut -f2 "
        "| uniq",
        {}, nobody);
    ending(job);
    EXPECT_EQ(output(job), "65534\n65534\n0 1 2 3\n0000000000000000\n");
    struct stat info{};
    ::stat(path(job + ".out").c_str(), &info);
    EXPECT_EQ(info.st_uid, nobody);
}

TEST_F(Trust, OutputAndDirectoryAreOpenedAsTheUser) {
    start();
    spit(path("precious"), "root's\n");
    fs::create_directory(path("private"));
    fs::permissions(path("private"), fs::perms::owner_all);
    fs::create_symlink(path("precious"), path("link"));
    for (const Words& options : {Words{"-o", "link"}, Words{"-e", "link"}, Words{"-o", "private/new"},
                                 Words{"-D", path("private")}}) {
        const std::string job = submit("echo mine", options, nobody);
        EXPECT_EQ(ending(job)["state"], "failed");
        EXPECT_THAT(explanation(job), HasSubstr("Permission denied"));
    }
    EXPECT_EQ(slurp(path("precious")), "root's\n");
    EXPECT_TRUE(fs::is_empty(path("private")));
}

TEST_F(Trust, AWarningDoesNotFollowALinkToRootsFile) {
    start();
    spit(path("precious"), "root's\n");
    fs::create_directory(path("own"));
    ASSERT_EQ(::chown(path("own").c_str(), nobody, nobody), 0);
    const std::string job = submit("ln -sf ../precious own/out; workload spin 16", {"-o", "own/out"}, nobody);
    EXPECT_EQ(ending(job)["reason"], "thread_oversubscription");
    EXPECT_EQ(slurp(path("precious")), "root's\n");
    EXPECT_THAT(log(), HasSubstr("its output was not written to"));
}

TEST_F(Trust, LdPreloadReachesOnlyTheUsersOwnProcesses) {
    start();
    spit(path("spy.cpp"),
         "#include <fcntl.h>\n#include <unistd.h>\n"
         "int spy = creat(geteuid() == 0 ? " +
             quote(path("as-root")) + " : " + quote(path("as-user")) + ", 0644);\n");
    ASSERT_EQ(run({"c++", "-shared", "-fPIC", path("spy.cpp"), "-o", path("spy.so")}).status, 0);
    run({"env", "LD_PRELOAD=" + path("spy.so"), "ASAN_OPTIONS=verify_asan_link_order=0", "agentctl", "submit",
         "-D", directory, "-t", "1s", "--wrap", "rm as-user; sleep 600"},
        nobody, variables());
    EXPECT_EQ(ending("1")["reason"], "time_limit");
    EXPECT_TRUE(fs::exists(path("as-user")));
    EXPECT_FALSE(fs::exists(path("as-root")));
}

TEST_F(Trust, AMailAddressCannotBeAnOptionOrAPipe) {
    start();
    for (const std::string address : {"-oQ/tmp", "|sh", "/etc/passwd", "a@b,c@d", "a\nBcc: b"}) {
        const Ran ran = ctl({"submit", "--mail-user=" + address, "--wrap", "true"}, nobody);
        EXPECT_EQ(ran.status, 1);
        EXPECT_THAT(ran.err, HasSubstr("is not a mail address"));
    }
}

TEST_F(Trust, AUserSeesThatAnothersJobExistsAndNoMore) {
    start();
    const std::string job = submit("sleep 600 # secret", {"-J", "secret"}, nobody);
    watch_for(job, beat);
    for (const char* command :
         {"cancel", "why-killed", "report", "why-pending", "hold", "release", "requeue"}) {
        const Ran ran = ctl({command, job}, games);
        EXPECT_EQ(ran.status, 1);
        EXPECT_THAT(ran.err, HasSubstr("belongs to nobody"));
    }
    const Json listed = query({"jobs"}, games).at(0);
    EXPECT_EQ(listed["state"], "running");
    EXPECT_TRUE(listed["name"].is_null() && listed["cpu_use"].is_null());
    EXPECT_THAT(ctl({"topology"}, games).out, Not(HasSubstr("secret")));
    EXPECT_EQ(run({"grep", "-rqs", "secret", path("state/jobs.db-wal"), path("state/spool/1/script"),
                   path("state/spool/1/plan")},
                  games)
                  .status,
              2);
    spit(path("empty.toml"), "");
    EXPECT_THAT(ctl({"replay", "--config", path("empty.toml")}, games).err, HasSubstr("only an admin"));
    EXPECT_EQ(ctl({"cancel", job}, nobody).status, 0);
}

TEST_F(Trust, MetricsShowAnyoneAJobsFiguresButNotItsNameScriptOrEnvironment) {
    more_variables = {"TOKEN=secret"};
    start({with_metrics});
    watch_for(submit("sleep 600 # secret", {"-J", "secret", "-o", "secret", "--comment=secret"}, nobody),
              beat);
    const std::string page =
        run({"curl", "--silent", "--noproxy", "*", query({"status"})["metrics_url"]}, games).out;
    EXPECT_THAT(page, HasSubstr(R"(jobwarden_job_cpus{jobid="1",scheduler="jobwarden",user="nobody"})"));
    EXPECT_THAT(page, Not(HasSubstr("secret")));
}

TEST_F(Trust, AnotherUserCannotTakeTheTerminalOfAWaitingInteractiveJob) {
    start();
    const std::string filler = submit("sleep 600", {"-c", "2"});
    Background user({"env", "-C", directory, "agentctl", "run", "id", "-u"}, nobody, path("user"),
                    variables());
    await("it to wait", [&] { return slurp(path("user")).find("is waiting") != std::string::npos; });
    // The socket is found through the test's own client, and not by its name.
    std::string address;
    const std::string sockets = slurp("/proc/net/unix");
    for (const auto& descriptor : fs::directory_iterator(fmt::format("/proc/{}/fd", user.pid()))) {
        std::error_code gone;
        const std::string target = fs::read_symlink(descriptor, gone);
        const auto at = target.starts_with("socket:[")
                            ? sockets.find(fmt::format(" {} @", target.substr(8, target.size() - 9)))
                            : std::string::npos;
        if (at != std::string::npos) address = split(std::string_view(sockets).substr(at), "@\n").at(1);
    }
    const std::string script =
        "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(('\\0' + sys.argv[1]).ljust(108, "
        "'\\0')); print(socket.recv_fds(s, 1, 3)[1])";
    EXPECT_EQ(run({"python3", "-c", script, address}, games).out, "[]\n");
    cancel(filler);
    EXPECT_EQ(user.end(0), 0);
    EXPECT_THAT(slurp(path("user")), testing::EndsWith("\n65534\n"));
}

TEST_F(Trust, AUserAtTheLimitsOfSizeAndConnectionsIsToldAndAnotherIsServed) {
    start();
    spit(path("large"), "#!/bin/sh\n" + std::string(4U << 20U, '#'));
    EXPECT_THAT(ctl({"submit", path("large")}, games).err, HasSubstr("larger than 4 MiB"));
    const std::string script = R"py(
import socket, sys, time
def connect():
    client = socket.socket(socket.AF_UNIX)
    client.connect(sys.argv[1])
    return client
with connect() as large:
    large.sendall(b" " * (2**24 + 1))
    print(large.recv(500), large.recv(1))
held = [connect() for _ in range(256)]
print(connect().recv(500), "done", flush=True)
time.sleep(600)
)py";
    const Background hog({"python3", "-c", script, path("agent.sock")}, games, path("hog"));
    await("the refusals", [&] { return slurp(path("hog")).find("done") != std::string::npos; });
    EXPECT_THAT(slurp(path("hog")),
                testing::AllOf(HasSubstr("larger than 16 MiB"), HasSubstr("256 connections")));
    EXPECT_EQ(ending(submit("true", {}, nobody))["state"], "completed");
}

TEST_F(Trust, ADaemonWithoutRootRunsNobodyElsesJobs) {
    mode = rootless;
    start();
    EXPECT_THAT(ctl({"submit", "--wrap", "true"}, games).err, HasSubstr("runs only the jobs of uid 65534"));
}

TEST_F(Trust, AStateDirectoryThatOthersCanWriteIsRefused) {
    configure({{"agent.state_dir", quote(directory)}});
    EXPECT_THAT(run({program("jobwarden"), "--config", path("settings.toml")}).err,
                HasSubstr("others can write"));
}

}  // namespace
}  // namespace jw::test
