#include <nlohmann/json.hpp>

#include "agent/base/text.hpp"
#include "agent/foreign/facts.hpp"

namespace jw {
namespace {

/// "n1:n1:n2", or "2*n1:1*n2".
int slots_on(std::string_view list, const std::string& node) {
    int slots = 0;
    for (const std::string_view entry : split(list, ":")) {
        const auto star = entry.find('*');
        const auto count = star == std::string_view::npos
                               ? 1
                               : parse_number<std::int16_t>(entry.substr(0, star)).value_or(0);
        if (same_host(entry.substr(star + 1), node)) slots = std::clamp(slots + count, 0, CpuSet::limit);
    }
    return slots;
}

Reason reason_for(std::string_view text) {
    constexpr std::array signs{std::pair{"TERM_RUNLIMIT", Reason::time_limit},
                               std::pair{"run time limit", Reason::time_limit},
                               std::pair{"TERM_MEMLIMIT", Reason::memory_limit},
                               std::pair{"memory usage limit", Reason::memory_limit},
                               std::pair{"TERM_OWNER", Reason::cancelled},
                               std::pair{"TERM_ADMIN", Reason::cancelled},
                               std::pair{"external", Reason::none},
                               std::pair{"killed by", Reason::cancelled}};
    for (const auto& [sign, reason] : signs) {
        if (text.find(sign) != std::string_view::npos) return reason;
    }
    return Reason::none;
}

}  // namespace

Result<JobFacts> parse_bjobs(std::string_view answer, const std::string& id, const std::string& node) {
    const auto json =
        nlohmann::json::parse(answer.substr(std::min(answer.find('{'), answer.size())), nullptr, false);
    if (!json.contains("RECORDS") || !json["RECORDS"].is_array() || json["RECORDS"].size() != 1) {
        return fail("bjobs gave no single record of job {}", id);
    }
    const nlohmann::json& record = json["RECORDS"].front();
    const auto field = [&](const char* key) {
        return record.contains(key) && record[key].is_string() ? record[key].get<std::string>() : "";
    };
    if (!field("ERROR").empty()) return fail("bjobs: {}", printable(field("ERROR")));

    // MEMLIMIT can be for each process, each slot or the job, by the site's settings. Only the cgroup's is
    // certain.
    JobFacts facts{.id = id,
                   .name = printable(field("JOB_NAME"), 128),
                   .partition = printable(field("QUEUE")),
                   .state = printable(field("STAT"))};
    // The count on all hosts is at least ours, so it can only be too lenient.
    facts.slots = field("ALLOC_SLOT").empty()
                      ? std::max<int>(parse_number<std::int16_t>(field("NALLOC_SLOT")).value_or(0), 0)
                      : slots_on(field("ALLOC_SLOT"), node);
    facts.exclusive = field("EXCLUSIVE").starts_with('Y');
    facts.running = facts.state != "DONE" && facts.state != "EXIT" && facts.state != "PEND";
    facts.exit.code = facts.state == "DONE" ? 0 : parse_number<int>(field("EXIT_CODE"));
    facts.ended_by = facts.running ? Reason::none : reason_for(field("EXIT_REASON"));
    return facts;
}

}  // namespace jw
