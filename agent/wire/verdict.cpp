#include "agent/wire/verdict.hpp"

#include "agent/wire/codec.hpp"
#include "agent/wire/messages.hpp"

namespace jw {

Result<Job> read_verdict(std::string_view text) {
    VerdictFile file = JW_TRY(decode<VerdictFile>(text));
    if (file.format > VerdictFile::current_format)
        return fail("a verdict is from a later jobwarden; upgrade agentctl");
    if (!is_plausible(file.job)) return fail("a verdict holds figures that no job could have");
    return std::move(file.job);
}

}  // namespace jw
