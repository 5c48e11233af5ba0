#include "agent/foreign/facts.hpp"

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/script/forms.hpp"

namespace jw {
namespace {

/// Lines of KEY=VALUE from a site's own command.
Result<JobFacts> parse_keys(std::string_view answer, const std::string& id) {
    JobFacts facts{.id = id};
    for (const std::string_view line : split(answer, "\n")) {
        const std::string_view key = line.substr(0, line.find('='));
        const std::string_view value = trim(line.substr(std::min(key.size() + 1, line.size())));
        if (key == "cpus") facts.slots = std::clamp(parse_number<int>(value).value_or(0), 0, CpuSet::limit);
        if (key == "memory") facts.memory = JW_TRY(parse_size(value));
        if (key == "name") facts.name = printable(value, 128);
        if (key == "partition") facts.partition = printable(value);
        if (key == "exit_code") facts.exit.code = parse_number<int>(value);
    }
    facts.running = !facts.exit.code;
    return facts;
}

/// The text of `list` up to its first comma outside brackets.
std::string_view take_entry(std::string_view& list) {
    std::size_t end = 0;
    for (bool inside = false; end < list.size() && (inside || list[end] != ','); ++end) {
        if (list[end] == '[' || list[end] == ']') inside = list[end] == '[';
    }
    const std::string_view entry = list.substr(0, end);
    list.remove_prefix(std::min(end + 1, list.size()));
    return entry;
}

bool entry_matches(std::string_view entry, std::string_view host, int depth) {
    const auto open = entry.find('[');
    const auto close = entry.find(']');
    if (open == std::string_view::npos || close == std::string_view::npos || close < open)
        return entry == host;
    if (depth > 4 || !host.starts_with(entry.substr(0, open))) return false;
    host.remove_prefix(open);
    for (std::size_t digits = 1; digits <= std::min<std::size_t>(host.size(), 9); ++digits) {
        const auto number = parse_number<unsigned>(host.substr(0, digits));
        const auto in_range = [&](std::string_view range) {
            const std::string_view first = range.substr(0, range.find('-'));
            return number >= parse_number<unsigned>(first) &&
                   number <= parse_number<unsigned>(range.substr(range.find('-') + 1)) &&
                   fmt::format("{:0{}}", number.value_or(0), first.size()) == host.substr(0, digits);
        };
        if (number && std::ranges::any_of(split(entry.substr(open + 1, close - open - 1), ","), in_range) &&
            entry_matches(entry.substr(close + 1), host.substr(digits), depth + 1)) {
            return true;
        }
    }
    return false;
}

}  // namespace

Result<JobFacts> parse_answer(AnswerFormat format, std::string_view answer, const std::string& id,
                              const std::string& node) {
    switch (format) {
    case AnswerFormat::scontrol: return parse_scontrol(answer, id, node);
    case AnswerFormat::bjobs: return parse_bjobs(answer, id, node);
    case AnswerFormat::qstat: return parse_qstat(answer, id, node);
    case AnswerFormat::keys: break;
    }
    return parse_keys(answer, id);
}

bool hostlist_contains(std::string_view list, std::string_view host) {
    while (!list.empty()) {
        if (entry_matches(take_entry(list), host, 0)) return true;
    }
    return false;
}

bool same_host(std::string_view a, std::string_view b) {
    return a.substr(0, a.find('.')) == b.substr(0, b.find('.'));
}

void apply_ending(const JobFacts& facts, Job& job) {
    job.scheduler_state = facts.state;
    job.exit = facts.exit;
    job.exit->had_children = true;
    if (facts.ended_by == Reason::memory_limit && !job.evidence.oom) job.evidence.oom = {.kills = 1};
    if (!job.stop && (facts.ended_by == Reason::time_limit || facts.ended_by == Reason::cancelled)) {
        job.stop = {facts.ended_by, job.run_time};
    }
    // Our own stop stands unless the scheduler saw the job finish well.
    job.exit->after_stop = job.stop && (facts.ended_by != Reason::none || facts.exit.code != 0);
}

std::optional<Duration> time_limit_of(std::string_view text) {
    const auto limit = parse_time_limit(text).maybe();
    return limit > 0s ? limit : std::nullopt;
}

}  // namespace jw
