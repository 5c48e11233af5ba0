#include "agent/store/store.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "agent/batch/arrays.hpp"
#include "agent/os/files.hpp"
#include "agent/store/recording.hpp"
#include "agent/store/samples.hpp"
#include "agent/wire/codec.hpp"

namespace jw {
namespace {

using testing::HasSubstr;

class Stored : public testing::Test {
protected:
    Stored() : directory_(testing::TempDir() + "jobwarden-XXXXXX") {
        EXPECT_NE(::mkdtemp(directory_.data()), nullptr);
    }
    ~Stored() override { std::filesystem::remove_all(directory_); }

    [[nodiscard]] std::string path() const { return directory_ + "/file.db"; }

private:
    std::string directory_;
};

TEST_F(Stored, AJobsBytesComeBackExactlyAndItsSecretsGoWhenItEnds) {
    Store store = *Store::open(path());
    Job job;
    const Launch launch{.script = "\xff%41\n", .environment = {"TOKEN=\x80"}};
    ASSERT_TRUE(store.add(job, &launch));
    EXPECT_EQ(store.launch(job.key)->script, "\xff%41\n");
    EXPECT_EQ(store.launch(job.key)->environment.at(0), "TOKEN=\x80");
    job.ended = WallTime(5s);
    ASSERT_TRUE(store.save(job));
    EXPECT_FALSE(store.launch(job.key));
}

TEST_F(Stored, OnlyEndedJobsAreForgottenAndTheirIdsAreNotReused) {
    Store store = *Store::open(path());
    std::array<Job, 3> jobs;
    ASSERT_TRUE(store.add(jobs[0], nullptr) && store.add(jobs[1], nullptr));
    jobs[1].ended = WallTime(5s);
    ASSERT_TRUE(store.save(jobs[1]) && store.forget_before(WallTime(6s)) && store.add(jobs[2], nullptr));
    EXPECT_TRUE(*store.find("1"));
    EXPECT_FALSE(*store.find("2"));
    EXPECT_EQ(jobs[2].id, "3");
}

TEST_F(Stored, AnotherSchedulersJobIsNeverTakenForOursOfTheSameId) {
    Store store = *Store::open(path());
    Job array{.owner = {.uid = 1}, .array = ArrayState{2, "1-2"}};
    ASSERT_TRUE(store.add(array, nullptr));
    for (const char* id : {"1", "1_2"}) {
        Job theirs{.id = id, .scheduler = Scheduler::slurm, .owner = {.uid = 2}};
        ASSERT_TRUE(store.add(theirs, nullptr));
    }
    for (const JobRef ref : {JobRef{array.key}, JobRef{array.key, 2}}) {
        EXPECT_EQ(Finder(store).find(ref)->value().owner.uid, 1U);
        EXPECT_EQ(Finder(store).find(ref.str())->value().owner.uid, 1U);
    }
    array.close(JobState::cancelled, Reason::cancelled, WallTime(5s));
    ASSERT_TRUE(store.save(array));
    EXPECT_EQ(Finder(store).find(JobRef{array.key})->value().owner.uid, 1U);
    EXPECT_EQ(Finder(store).find("1")->value().owner.uid, 2U);
}

TEST_F(Stored, AFileOfALaterFormatOrADamagedOneIsRefusedAndKept) {
    ASSERT_TRUE(Database::open(path(), Database::Access::write, {})->run("PRAGMA user_version = 99"));
    EXPECT_THAT(Store::open(path()).error().message(), HasSubstr("from a later jobwarden"));

    const std::string garbage(5000, 'x');
    ASSERT_TRUE(write_all(open_file(path(), O_WRONLY | O_TRUNC)->get(), "", garbage));
    EXPECT_THAT(Store::open(path()).error().message(), HasSubstr("not a database"));
    EXPECT_EQ(*read_file(path()), garbage);
}

TEST(Codec, PassesOverFieldsThatItDoesNotKnowAndDefaultsThoseThatAreMissing) {
    const auto job =
        decode<Job>(R"({"id": "7", "state": "killed", "from_the_future": [1], "request": {"memory": 1024}})");
    ASSERT_TRUE(job);
    EXPECT_EQ(job->state, JobState::killed);
    EXPECT_EQ(job->request.memory, kib(1));
    EXPECT_EQ(job->request.cpus, 1);
    EXPECT_FALSE(decode<Job>(R"({"state": 3})"));
}

TEST(Samples, SurvivePackingWithUnknownStillUnknown) {
    const std::vector<Sample> samples{
        {1s, CpuSample{1.25, 16.07, 15.5, 0.29, 56, 3, 2000, 7}, mib(100), mib(3), true},
        {60s},
        {999ms, CpuSample{}, Bytes{}, Bytes{}},
        {1s, CpuSample{.use = 400}, gib(4096)}};
    const std::string packed = pack_samples(samples);
    EXPECT_EQ(unpack_samples(packed, samples.size()).maybe(), samples);
    EXPECT_FALSE(unpack_samples(packed, samples.size() + 1));
    EXPECT_FALSE(unpack_samples(packed.substr(1), samples.size()));
}

TEST_F(Stored, TheRecordingDropsItsOldestClipsForAgeAndForSize) {
    Recording recording = *Recording::open(path(), Database::Access::write);
    std::mt19937 random(1);
    for (int hour = 0; hour < 400; ++hour) {
        Clip clip{.from = hour * 1h};
        for (int i = 0; i < 1000; ++i) clip.samples.push_back({.elapsed = 1s, .memory = mib(random())});
        ASSERT_TRUE(recording.append(clip, WallTime(hour * 1h)));
    }
    const auto kept = [&](const RecorderSettings& settings) {
        std::vector<Duration> starts;
        EXPECT_TRUE(recording.trim(settings, WallTime(400h)) &&
                    recording.play({}, [&](const Clip& clip) { starts.push_back(clip.from); }));
        return starts;
    };
    EXPECT_EQ(kept({.keep = 350h}).front(), 50h);
    EXPECT_GT(*recording.size(), mib(1));
    EXPECT_EQ(kept({.max_size = mib(1)}).back(), 399h);
    EXPECT_LE(*recording.size(), mib(1));
}

}  // namespace
}  // namespace jw
