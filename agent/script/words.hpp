#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.hpp"

namespace jw {

/// One word of a command line or of a directive.
struct Word {
    std::string text{};
    std::string where{};  // "job.sh:3: "; empty on the command line

    [[nodiscard]] Error blame(const Error& error) const {
        return {where + error.what, error.code, error.hint};
    }
};

/// Splits a directive as sbatch does: quotes and backslashes protect, and a # starts a comment.
Result<std::vector<Word>> split_directive(std::string_view line, const std::string& where);

std::vector<Word> words_of(std::span<const std::string> arguments);

/// For a word that should have been an option. It knows the dashes that word processors make.
Error stray_word(const Word& word);

}  // namespace jw
