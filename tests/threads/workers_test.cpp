#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "agent/loop/workers.hpp"

namespace jw {
namespace {

TEST(Workers, OneThatHangsIsGivenUpOnKeepsItsSubjectAndHoldsUpNobodyElse) {
    Loop loop = *Loop::create();
    const auto workers = *Workers::create(loop, 2);
    std::promise<void> release;
    const auto calls = std::make_shared<std::atomic<int>>(0);
    const auto hang = [calls, released = release.get_future().share()] {
        ++*calls;
        released.wait();
        return 1;
    };
    std::vector<std::optional<int>> answers;
    const auto note = [&](std::optional<int> answer) { answers.push_back(answer); };
    workers->run<int>(
        "other", 1min, [] { return 0; },
        [&](std::optional<int> /*answer*/) {
            workers->run<int>("stuck", 200ms, hang, [&](std::optional<int> answer) {
                note(answer);
                workers->run<int>("stuck", 1min, hang, note);
                workers->run<int>(
                    "other", 1min, [] { return 2; },
                    [&](std::optional<int> last) {
                        note(last);
                        loop.quit();
                    });
            });
        });
    ASSERT_TRUE(loop.run());
    release.set_value();
    EXPECT_EQ(answers, (std::vector<std::optional<int>>{{}, {}, 2}));
    EXPECT_EQ(*calls, 1);
}

}  // namespace
}  // namespace jw
