#include "agent/config/config.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"

namespace jw {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Settings parsed(const std::string& text) {
    auto loaded = parse_settings(text, "f");
    EXPECT_TRUE(loaded) << loaded.error().message();
    return std::move(loaded).value_or({}).settings;
}

TEST(Settings, EachMistakeNamesItsLineAndCause) {
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"[agent]\n\nintervall = '1s'", "f:3: agent.intervall: unknown setting; did you mean interval?"},
        {"[polcy.threads]\naction = 'kill'", "f:1: polcy: unknown setting; did you mean policy?"},
        {"[agent]\ninterval = 1", "f:2: agent.interval: needs a unit"},
        {"[agent]\ninterval = '1'", "f:2: agent.interval: \"1\" is not a duration"},
        {"[agent]\ninterval = 1s", "go in quotes"},
        {"[agent]\ninterval = '1ms'", "must be at least 0.1s"},
        {"[agent]\nsensor = “ebpf”", "typographic quote"},
        {"[agent]\nlisten = '9820'", "not ADDRESS:PORT"},
        {"[agent]\nstate_dir = 'state'", "not an absolute path"},
        {"[recorder]\nmax_size = '100'", "f:2: recorder.max_size: \"100\" is not a size"},
        {"[scheduler]\nbind = 'false'", "without quotes"},
        {"[scheduler]\ntopology = 'core:4 pu:1'", "needs bind = false"},
        {"[policy.threads]\naction = 'stop'", "not one of observe, warn, throttle, kill"},
        {"[policy.threads]\nwarn_after = '2m'\nkill_after = '1m'",
         "f:3: policy.threads.kill_after: comes before warn_after"},
        {"[policy.threads]\nuse_factor = 0.5", "from 1 to"},
        {"[policy.threads]\nfill = nan", "from 0.5 to 1"},
        {"[policy.io]\nlimit = '1M'\naction = 'throttle'", "I/O cannot be throttled"},
        {"[[policy.override]]\nexempt = true", "f:1: policy.override: names no users"},
        {"[policy.override]\nusers = ['a']", "[[policy.override]]"},
        {"[partition.a]\n[partition.b]", "exactly one must have default"},
        {"[[runtime]]\nname = 'x'", "gives no advice"},
        {std::string("\xff\xfe[\0a\0", 6), "save it as UTF-8"}};
    for (const auto& [text, message] : mistakes) {
        const auto loaded = parse_settings(text, "f");
        ASSERT_FALSE(loaded) << text;
        EXPECT_THAT(loaded.error().message(), HasSubstr(message));
    }
}

TEST(Settings, AFileFromWindowsReadsTheSame) {
    EXPECT_EQ(parsed("\xef\xbb\xbf[agent]\r\ninterval = \"2s\"\r\n").agent.interval, 2s);
}

TEST(Settings, TimesThatAreNotSpelledOutGiveWay) {
    EXPECT_EQ(parsed("policy.threads.kill_after = '90s'").policy.threads.schedule,
              (Schedule{1min, 90s, 90s}));
    EXPECT_EQ(parsed("policy.threads.warn_after = '10m'").policy.threads.schedule,
              (Schedule{10min, 10min, 10min}));
}

TEST(Settings, AnOverrideStartsFromTheGeneralRules) {
    const Settings settings = parsed(
        "policy.threads.busy_factor = 3\n[[policy.override]]\nusers = ['ann']\nthreads.action = 'kill'");
    EXPECT_EQ(settings.overrides.at(0).policy.threads.busy_factor, 3);
    EXPECT_EQ(settings.overrides.at(0).policy.threads.action, Rung::kill);
    EXPECT_EQ(settings.policy.threads.action, Rung::throttle);
}

TEST(Settings, ASitesRuntimeReplacesTheShippedOneOfItsName) {
    const Settings settings = parsed("[[runtime]]\nname = 'OpenBLAS'\nnote = 'module load blas-serial'");
    EXPECT_EQ(std::ranges::count(settings.runtimes, "OpenBLAS", &Runtime::name), 1);
    EXPECT_EQ(settings.runtimes.front().note, "module load blas-serial");
}

TEST(Settings, OneThatHasNoEffectIsWarnedAbout) {
    EXPECT_THAT(parse_settings("policy.io.action = 'kill'", "f")->warnings,
                ElementsAre(HasSubstr("no effect without a limit")));
}

TEST(Settings, ThoseOfAFreshInstallActOnNobody) {
    const Settings fresh = parsed(read_file(JOBWARDEN_SOURCE_DIR "/packaging/jobwarden.toml").value_or(""));
    EXPECT_EQ(fresh.scheduler.enabled, false);
    EXPECT_EQ(std::max({fresh.policy.threads.action, fresh.policy.memory.action, fresh.strays.action}),
              Rung::observe);
    EXPECT_FALSE(fresh.policy.io.limit || fresh.logins.enabled());
}

TEST(Settings, TheSchedulersMistakesAreNamed) {
    for (const auto& [text, cause] : {std::pair{"partition.a.qos = ['x']", "there is no [qos.x]"},
                                      {"account.a.parent = 'a'", "in a circle"},
                                      {"account.a.parent = 'b'", "does not exist"},
                                      {"resource.a = {}", "either count or size"},
                                      {"qos.a.max_time = '1h'\nqos.a.default_time = '2h'", "above max_time"},
                                      {"scheduler.per_user.cpu = 1", "did you mean cpus?"},
                                      {"[[device]]\nname = 'a'\nfiles = ['/x', '/x']", "listed twice"}}) {
        EXPECT_THAT(parse_settings(text, "f").error().message(), HasSubstr(cause));
    }
}

}  // namespace
}  // namespace jw
