#include <gtest/gtest.h>

#include "agent/base/cpuset.hpp"
#include "agent/base/text.hpp"
#include "agent/base/units.hpp"
#include "agent/model/usage.hpp"

namespace jw {
namespace {

TEST(Units, DurationsNeedAUnitAndMayBeCompound) {
    EXPECT_EQ(parse_duration("1h30m").maybe(), 90min);
    EXPECT_EQ(parse_duration("1.5 s").maybe(), 1500ms);
    EXPECT_EQ(parse_duration("250ms").maybe(), 250ms);
    for (const char* bad : {"", "30", "s", "-1s", "1h30", "1.2.3s", "1e3s", "5 weeks", "99999999999d"})
        EXPECT_FALSE(parse_duration(bad)) << bad;
}

TEST(Units, SizesArePowersOf1024) {
    EXPECT_EQ(parse_size("1.5G").maybe(), mib(1536));
    EXPECT_EQ(parse_size("10mb").maybe(), mib(10));
    EXPECT_EQ(parse_size("2 GiB").maybe(), gib(2));
    for (const char* bad : {"", "100", "G", "1G1M", "-1G", "1,5G", "99999999999T"})
        EXPECT_FALSE(parse_size(bad)) << bad;
}

TEST(Units, AreFormattedForPeople) {
    EXPECT_EQ(format_duration(302s), "5m02s");
    EXPECT_EQ(format_duration(59600ms), "1m");
    EXPECT_EQ(format_duration(49h), "2d01h");
    EXPECT_EQ(format_duration(20ms), "0.1s");
    EXPECT_EQ(format_size(mib(1536)), "1.5 GiB");
    EXPECT_EQ(format_size(gib(1) - kib(4)), "1 GiB");
}

TEST(CpuSet, ReadsAndWritesTheKernelsListForm) {
    EXPECT_EQ(CpuSet::parse("28-31,0-2,3,7\n")->str(), "0-3,7,28-31");
    EXPECT_TRUE(CpuSet::parse("\n")->empty());
    for (const char* bad : {"3-1", "-1", "a", "0-", "0-99999"}) EXPECT_FALSE(CpuSet::parse(bad)) << bad;
}

TEST(Text, PrintableKeepsLanguageAndSpellsOutAllThatATerminalWouldActOn) {
    EXPECT_EQ(printable("größe 計算 🙂"), "größe 計算 🙂");
    EXPECT_EQ(printable("a\n\x1b[2J\xc2\x9b"), R"(a\x0a\x1b[2J\xc2\x9b)");
    EXPECT_EQ(printable("\xc0\xaf\xed\xa0\x80\xe2\x82"), R"(\xc0\xaf\xed\xa0\x80\xe2\x82)");
    EXPECT_EQ(printable("ééééé", 4), "éé...");
}

TEST(Text, AKeyMustBeAWholeWordAtTheStartOfALine) {
    const char* stat = "inactive_anon 1\nanon_thp 2\nanon 3\nRssAnon:\t  44 kB\n";
    EXPECT_EQ(keyed_number(stat, "anon"), 3U);
    EXPECT_EQ(keyed_number(stat, "RssAnon:"), 44U);
    EXPECT_EQ(keyed_number(stat, "file"), std::nullopt);
}

TEST(Timeline, StaysBoundedAndKeepsItsTotalsAndItsShape) {
    Usage usage;
    for (int second = 0; second < 100'000; ++second) {
        const double use = second < 50'000 ? 1 : 3;
        usage.add(
            {.elapsed = 1s, .cpu = CpuSample{.use = use}, .memory = second == 70'000 ? gib(1) : mib(1)});
    }
    EXPECT_LE(usage.timeline.spans.size(), Timeline::capacity);
    EXPECT_NEAR(*usage.timeline.total().use(), 2, 1e-6);
    const auto quarters = usage.timeline.resample(4);
    EXPECT_NEAR(*quarters[0].use(), 1, 0.01);
    EXPECT_NEAR(*quarters[3].use(), 3, 0.01);
    EXPECT_EQ(quarters[2].memory_peak, gib(1));
    EXPECT_EQ(quarters[0].busy(), std::nullopt);
}

}  // namespace
}  // namespace jw
