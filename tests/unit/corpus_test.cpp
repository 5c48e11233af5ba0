#include <gtest/gtest.h>

#include <filesystem>

#include "tests/fuzz/targets.hpp"
#include "tests/support/process.hpp"

namespace jw::test {
namespace {

/// Most of these broke an assertion of the library's or of a sanitizer's, which ends the test too.
TEST(Corpus, NoInputThatOnceBrokeAParserDoesNow) {
    for (const auto& [name, target] : fuzz_targets()) {
        int inputs = 0;
        for (const auto& file :
             std::filesystem::directory_iterator(JOBWARDEN_SOURCE_DIR "/tests/fuzz/corpus/" + name)) {
            EXPECT_NO_THROW(target(slurp(file.path()))) << file.path();
            ++inputs;
        }
        EXPECT_GT(inputs, 0) << name;
    }
}

}  // namespace
}  // namespace jw::test
