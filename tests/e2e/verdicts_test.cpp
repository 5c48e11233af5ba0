// why-killed from a machine that runs no daemon, through the shared directory.

#include <filesystem>

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {
namespace {

namespace fs = std::filesystem;

class Verdicts : public Node {
protected:
    void make_directory() {
        fs::create_directory(path("shared"));
        fs::permissions(path("shared"), fs::perms::all | fs::perms::sticky_bit);
    }

    void start_publishing(const std::string& keep = "'30d'") {
        start({{"agent.verdict_dir", quote(path("shared"))},
               {"agent.keep_verdicts", keep},
               {"agent.node_name", "'n7'"}});
    }

    Ran from_login(const std::string& job, Uid user, const Words& more = {}) {
        // An empty PATH, so that a Slurm on this machine is not asked.
        Words command{"env",      "PATH=" + path("none"), program("agentctl"),
                      "--socket", path("none"),           "why-killed",
                      job,        "--verdict-dir",        path("shared")};
        command.insert(command.end(), more.begin(), more.end());
        return run(command, user);
    }

    std::string run_job(const std::string& command, Uid user) {
        std::string job = submit(command, {}, user);
        ending(job);
        await("the verdict", [&] { return query({"status"})["unpublished_verdicts"] == 0; });
        return job;
    }
};

TEST_F(Verdicts, ReachTheOwnerAndRootAndNobodyElse) {
    make_directory();
    start_publishing();
    const std::string job = run_job("workload spin 16", nobody);
    const std::string local = ctl({"why-killed", job}).out;
    stop();
    EXPECT_EQ(from_login(job, nobody).out, local);
    EXPECT_EQ(from_login(job, 0).out, local);
    EXPECT_EQ(Json::parse(from_login(job, nobody, {"--json"}).out)["node"], "n7");
    EXPECT_EQ(from_login(job, games).status, 1);
    EXPECT_EQ(from_login(job, games, {"--user", "nobody"}).out, "");
}

TEST_F(Verdicts, CannotBeForgedByAnotherUser) {
    make_directory();
    start_publishing();
    const std::string job = run_job("exit 3", games);
    const std::string genuine = slurp(path("shared/5/0/1/n7.json"));
    spit(path("forged"), replace_all(genuine, "\"uid\":5", "\"uid\":65534"));
    ASSERT_EQ(run({"sh", "-c",
                   "cd " + path("shared") +
                       "; mkdir -p 65534/0/1; cp ../forged 65534/0/1/n7.json; chmod -R 755 65534"},
                  games)
                  .status,
              0);
    const Ran victim = from_login(job, nobody);
    EXPECT_EQ(victim.status, 1);
    EXPECT_THAT(victim.err, HasSubstr("is not uid 65534's alone"));

    // What a user writes into a verdict of their own reaches an admin's terminal inert.
    spit(path("shared/5/0/1/n7.json"), replace_all(genuine, "wrap", "\\u001b[2J"), 0600);
    EXPECT_THAT(from_login(job, 0).out, HasSubstr(R"(Job 1 (\x1b[2J) failed)"));
}

TEST_F(Verdicts, WaitForADirectoryThatIsNotThereEvenAcrossARestart) {
    start_publishing();
    const std::string job = submit("workload spin 16", {}, nobody);
    EXPECT_EQ(ending(job)["reason"], "thread_oversubscription");
    EXPECT_EQ(query({"status"})["unpublished_verdicts"], 1);
    stop(SIGKILL);
    make_directory();
    launch();
    await("the verdict", [&] { return from_login(job, nobody).status == 0; });
}

TEST_F(Verdicts, AWriteThatHangsDelaysOnlyItself) {
    make_directory();
    // Opening a FIFO that nobody reads never returns.
    ASSERT_EQ(run({"sh", "-c",
                   "cd " + path("shared") + "; umask 077; mkdir -p 65534/0/1; mkfifo 65534/0/1/n7.json.new"},
                  nobody)
                  .status,
              0);
    start_publishing();
    ending(submit("true", {}, nobody));
    const std::string next = submit("workload spin 16", {}, games);
    EXPECT_EQ(ending(next)["reason"], "thread_oversubscription");
    await("the second verdict",
          [&] { return from_login(next, games).out.find("was killed") != std::string::npos; });
    await("only the first to be left", [&] { return query({"status"})["unpublished_verdicts"] == 1; });
    run({"timeout", "5", "cat", path("shared/65534/0/1/n7.json.new")});
}

TEST_F(Verdicts, OldOnesAreRemovedAsNewOnesArrive) {
    make_directory();
    start_publishing("'1d'");
    const Words jobs{run_job("true", nobody), run_job("true", nobody)};
    fs::last_write_time(path("shared/65534/0/1"), fs::file_time_type::clock::now() - 25h);
    run_job("true", nobody);
    EXPECT_EQ(from_login(jobs[0], nobody).status, 1);
    EXPECT_EQ(from_login(jobs[1], nobody).status, 0);
}

}  // namespace
}  // namespace jw::test
