#pragma once
// The one table of options, behind the command line and all three dialects.

#include <span>

#include "agent/script/wishes.hpp"
#include "agent/script/words.hpp"

namespace jw {

/// Which options there are, and so which abbreviations are ambiguous.
enum class Front { batch, step };

/// Reads Slurm's options from the start of `words`, as getopt_long does; the last of a kind wins. Returns the
/// words that follow them.
Result<std::span<const Word>> read_options(std::span<const Word> words, Front front, Wishes& wishes);

/// One option by its long name, for the dialects that spell it otherwise.
Result<> set_option(std::string_view name, std::string_view value, Wishes& wishes);

/// One of sbatch's variables, such as SBATCH_PARTITION. One that stands for no option here is warned about.
Result<> set_by_variable(std::string_view variable, std::string_view value, Wishes& wishes);
std::string describe_options(Front front);

/// The same for the options of bsub and of qsub.
Result<std::span<const Word>> read_lsf_options(std::span<const Word> words, Wishes& wishes);
Result<std::span<const Word>> read_pbs_options(std::span<const Word> words, Wishes& wishes);

}  // namespace jw
