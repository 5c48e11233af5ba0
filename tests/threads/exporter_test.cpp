#include "exporters/prometheus/exporter.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "tests/support/process.hpp"

namespace jw {
namespace {

TEST(Exporter, AScrapeSeesOneWholeSnapshotWhileTheDaemonPublishes) {
    const auto exporter = test::must(Exporter::start("127.0.0.1:0"));
    const auto topology = std::make_shared<const Topology>();
    const auto publish = [&](int tick) {
        exporter->retire({.summary = {.id = std::to_string(tick), .state = JobState::completed}});
        exporter->publish(
            {.settings = {.max_jobs = 5}, .node = {.running = tick, .pending = tick}, .topology = topology});
    };
    publish(0);
    const auto scrape = [url = exporter->url()] {
        for (int round = 0; round < 10; ++round) {
            const std::string page =
                test::run({"curl", "--silent", "--noproxy", "*", url}, {}, {"PATH=/usr/bin"}).out;
            const auto value = [&](const std::string& name) {
                return std::stod(page.substr(page.find("\n" + name) + name.size() + 1));
            };
            EXPECT_EQ(value("jobwarden_running_jobs "), value("jobwarden_pending_jobs "));
        }
    };
    std::array scrapers{std::async(std::launch::async, scrape), std::async(std::launch::async, scrape)};
    for (int tick = 1; scrapers[0].wait_for(100us) != std::future_status::ready; ++tick) publish(tick);
    for (auto& scraper : scrapers) scraper.get();
}

}  // namespace
}  // namespace jw
