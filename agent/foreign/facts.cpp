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
    return contains(expand_hosts(list).value_or({}), host);
}

bool same_host(std::string_view a, std::string_view b) {
    return a.substr(0, a.find('.')) == b.substr(0, b.find('.'));
}

void apply_ending(const JobFacts& facts, Job& job) {
    job.scheduler_state = facts.state;
    job.exit = facts.exit;
    job.exit->had_children = true;
    if (facts.by_the_kernel && !job.evidence.oom) job.evidence.oom = {.kills = 1};
    if (!job.stop && facts.ended_by != Reason::none && !facts.by_the_kernel)
        job.stop = {facts.ended_by, job.run_time};
    // Our own stop stands unless the scheduler saw the job finish well.
    job.exit->after_stop = job.stop && (facts.ended_by != Reason::none || facts.exit.code != 0);
}

std::optional<Duration> time_limit_of(std::string_view text) {
    const auto limit = parse_time_limit(text).maybe();
    return limit > 0s ? limit : std::nullopt;
}

}  // namespace jw
