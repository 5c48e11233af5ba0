// What each release stored, in tests/formats, opens whole. Those files are never rewritten.

#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "agent/explain/account.hpp"
#include "agent/policy/replay.hpp"
#include "agent/store/recording.hpp"
#include "agent/store/store.hpp"
#include "agent/wire/codec.hpp"
#include "agent/wire/verdict.hpp"
#include "tests/support/process.hpp"

namespace jw::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::HasSubstr;

void expect_nothing_lost(const Json& stored, const Job& read) {
    const Json now = Json::parse(encode(read)).flatten();
    const Json then = stored.flatten();
    for (const auto& [field, value] : then.items())
        EXPECT_EQ(now.value(field, Json("missing")), value) << field;
}

/// Works on copies, since opening a file may migrate it.
class Release010 : public testing::Test {
protected:
    Release010() : directory_(testing::TempDir() + "jobwarden-XXXXXX") {
        EXPECT_NE(::mkdtemp(directory_.data()), nullptr);
        fs::copy(JOBWARDEN_SOURCE_DIR "/tests/formats/0.1.0", directory_);
    }
    ~Release010() override { fs::remove_all(directory_); }
    [[nodiscard]] std::string path(const std::string& name) const { return directory_ + "/" + name; }

private:
    std::string directory_;
};

TEST_F(Release010, ItsDatabaseKeepsEveryFieldOfEveryJob) {
    std::vector<Json> records;
    must(must(Database::open(path("jobs.db"), Database::Access::read, std::array{"", ""}))
             .run("SELECT record FROM jobs ORDER BY key", {}, [&](const Database::Row& row) -> Result<> {
                 records.push_back(Json::parse(row.bytes(0)));
                 return {};
             }));
    const std::vector<Job> jobs = must(must(Store::open(path("jobs.db"))).list({.ended_since = WallTime{}}));
    ASSERT_EQ(jobs.size(), 6U);
    for (std::size_t i = 0; i < jobs.size(); ++i) expect_nothing_lost(records.at(i), jobs[i]);
}

TEST_F(Release010, ItsDatabaseKeepsTheQueueTheUsageAndTheNumbering) {
    Store store = must(Store::open(path("jobs.db")));
    EXPECT_THAT(headline(must(store.find("2")).value()), HasSubstr("reached its memory limit of 50 MiB"));
    const Job held = must(store.find_named(65534, "held")).value();
    EXPECT_EQ(held.array.value().waiting, "1-9:2");
    EXPECT_THAT(must(store.launch(held.key)).script, HasSubstr("echo hello"));
    EXPECT_GT(must(store.usage()).at(0).cpu_seconds, 3);
    EXPECT_EQ(must(store.note("drained")), "new disks");
    Job next;
    must(store.add(next, nullptr));
    EXPECT_EQ(next.id, "7");
}

TEST_F(Release010, ItsVerdictFileKeepsEveryField) {
    const std::string text = slurp(path("verdict.json"));
    const Job job = must(read_verdict(text));
    expect_nothing_lost(Json::parse(text)["job"], job);
    EXPECT_THAT(headline(job), HasSubstr("kept 16 threads busy on 1 CPU"));
}

TEST_F(Release010, ItsRecordingReplays) {
    Replay replay({.policy = {.threads = {.schedule = {.warn_after = 1s, .throttle_after = 2s}}}});
    must(must(Recording::open(path("recording.db"), Database::Access::write)).play({}, [&](const Clip& clip) {
        replay.feed(clip);
    }));
    const Replayed first = replay.results().at(0);
    EXPECT_EQ(first.job.name, "threads");
    EXPECT_THAT(rungs_of(first.steps, false), testing::ElementsAre(Rung::warn, Rung::throttle));
}

}  // namespace
}  // namespace jw::test
