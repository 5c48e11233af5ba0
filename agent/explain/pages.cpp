#include "agent/explain/pages.hpp"

#include <algorithm>
#include <map>

#include "agent/base/text.hpp"
#include "agent/explain/account.hpp"
#include "agent/explain/details.hpp"
#include "agent/explain/request.hpp"

namespace jw {
namespace {

constexpr std::size_t spark_width = 24;
constexpr std::size_t report_rows = 8;

std::string row(std::string_view label, std::string_view asked, std::string_view used,
                std::string_view chart = "") {
    std::string line = fmt::format("  {:<10}{:<11}{:<31} {}", label, asked, used, chart);
    line.erase(line.find_last_not_of(' ') + 1);
    return line + "\n";
}

std::string size(std::optional<Bytes> value, std::string_view otherwise) {
    return value ? format_size(*value) : std::string(otherwise);
}

template <typename Measure>
std::string chart(const Job& job, double floor, Charset charset, Measure measure) {
    std::vector<std::optional<double>> values;
    for (const Span& span : job.usage.timeline.resample(spark_width)) values.push_back(measure(span));
    return sparkline(values, std::max(floor, std::ranges::max(values).value_or(0)), charset);
}

std::string cpu_used(const Job& job) {
    const auto& offence = job.evidence.oversubscription;
    const auto busy = offence ? offence->busy : job.usage.timeline.total().busy();
    const std::string use = format_rate(offence ? offence->use : ratio(job.usage.cpu_time, job.run_time));
    if (!busy) return use;
    const bool bursts = !offence && job.usage.peak_busy >= 2 * std::max(*busy, 1.0);
    return bursts ? fmt::format("{}; at most {:.0f} busy threads", use, job.usage.peak_busy)
                  : fmt::format("{}; {} busy threads", use, format_rate(busy));
}

std::string usage_table(const Job& job, Charset charset) {
    const char* no_limit = job.allocation.cpus == 0 ? "unknown" : "no limit";
    const bool charted = job.usage.timeline.spans.size() > 2;
    const std::string end = format_duration(job.run_time);
    const std::string cpu_chart = chart(job, 2.0 * job.allocation.cpus, charset, [](const Span& s) {
        return s.busy() ? std::max(s.busy(), s.use()) : s.use();
    });
    const std::string memory_chart = chart(
        job, job.allocation.memory.value_or(Bytes{}).real(), charset,
        [](const Span& s) { return s.memory_peak ? std::optional(s.memory_peak->real()) : std::nullopt; });
    const std::string asked_cpus = job.allocation.cpus == job.request.cpus
                                       ? std::to_string(job.request.cpus)
                                       : fmt::format("{} (got {})", job.request.cpus, job.allocation.cpus);
    const auto peak = job.memory_peak();
    return row("", "asked", "used", charted ? fmt::format("0s{:>{}}", end, spark_width - 2) : "") +
           row("CPUs", job.allocation.cpus == 0 ? "unknown" : asked_cpus, cpu_used(job),
               charted ? cpu_chart : "") +
           row("Memory", size(job.request.memory, no_limit),
               peak ? format_size(*peak) + " at its peak" : "not measured", charted ? memory_chart : "") +
           row("Time", job.request.time_limit ? format_duration(*job.request.time_limit) : no_limit, end);
}

std::string detail_lines(const std::vector<Detail>& all) {
    std::string text;
    for (const Detail& detail : all) text += wrap(detail.text, fmt::format("  {:<10}", detail.label));
    return text;
}

std::string section(std::string_view title, const std::string& body) {
    if (body.empty()) return "";
    return title.empty() ? "\n" + body : fmt::format("\n{}\n{}", title, body);
}

std::string other_nodes(const Story& story) {
    std::map<std::string, std::vector<std::string>> nodes;
    for (const Job& job : story.others) {
        std::vector<std::string> found;
        found.reserve(job.findings.size());
        for (const Finding finding : job.findings) found.emplace_back(name_of(finding));
        nodes[found.empty() ? "nothing was found" : join(found, ", ")].push_back(job.node);
    }
    std::vector<Detail> lines;
    lines.reserve(nodes.size());
    for (const auto& [found, names] : nodes) {
        lines.push_back(
            {"Also on",
             fmt::format("{}: {}", names.size() > 8 ? count_of(std::ssize(names), "node") : join(names, ", "),
                         found)});
    }
    return detail_lines(lines);
}

std::string history_table(const Job& job) {
    const Timeline& timeline = job.usage.timeline;
    if (timeline.spans.size() < 2) return "";
    std::string text = fmt::format("  {:<10}{:>9}{:>12}{:>14}{:>11}\n", "until", "CPUs used", "efficiency",
                                   "busy threads", "memory");
    Duration until{};
    for (const Span& span : timeline.resample(std::min(report_rows, timeline.spans.size()))) {
        until += span.length;
        const std::string share =
            span.use() && job.request.cpus > 0
                ? fmt::format("{:.0f}%", 100 * span.use().value_or(0) / job.request.cpus)
                : "-";
        text +=
            fmt::format("  {:<10}{:>9}{:>12}{:>14}{:>11}\n", format_duration(until), format_rate(span.use()),
                        share, format_rate(span.busy()), size(span.memory_peak, "-"));
    }
    return text;
}

std::string efficiency_line(const Job& job) {
    const Efficiency efficiency = efficiency_of(job);
    std::vector<std::string> parts;
    for (const auto& [share, name] :
         {std::pair{efficiency.cpu, "CPUs"}, {efficiency.memory, "memory"}, {efficiency.time, "time"}}) {
        if (share) parts.push_back(fmt::format("{:.0f}% of its {}", 100 * *share, name));
    }
    return join(parts, ", ");
}

}  // namespace

std::string why_killed_page(const Story& story, Charset charset) {
    const Job& job = story.lead;
    std::string page = wrap(headline(job));
    if (!story.has_verdict()) {
        page += section(
            "",
            wrap(fmt::format(
                "jobwarden has no verdict on this job. The above is only what {} knows: the state {}, on {}.",
                story.source, job.scheduler_state, job.node.empty() ? "no node" : job.node)));
    } else if (job.run_time > 0s) {
        page += section("", usage_table(job, charset) + detail_lines(details(job)) + other_nodes(story));
    }
    return page + section("What to change", format_advice(advise(job), "  "));
}

std::string report_page(const Story& story, Charset charset) {
    const Job& job = story.lead;
    if (job.run_time <= 0s || !story.has_verdict()) return why_killed_page(story, charset);
    const std::string page = wrap(headline(job));
    std::vector<Detail> lines{{"Used", efficiency_line(job)},
                              {"Storage", fmt::format("read {}, wrote {}", format_size(job.usage.read),
                                                      format_size(job.usage.written))}};
    std::ranges::move(details(job), std::back_inserter(lines));
    const Advice next{job.has_ended() ? "Ask for:" : "Going by the run so far, ask for:",
                      request_lines(job.scheduler, next_request(job))};
    std::vector<Advice> advices = advise(job);
    std::erase_if(advices, [](const Advice& advice) { return advice.resizes; });
    advices.push_back(next);
    return page + section("", usage_table(job, charset) + detail_lines(lines) + other_nodes(story)) +
           section("Over time", history_table(job)) + section("Next time", format_advice(advices, "  "));
}

Efficiency efficiency_of(const Job& job) {
    Efficiency efficiency;
    if (job.run_time <= 0s) return efficiency;
    if (job.request.cpus > 0) efficiency.cpu = ratio(job.usage.cpu_time, job.run_time) / job.request.cpus;
    if (const auto peak = job.memory_peak(); peak && job.request.memory)
        efficiency.memory = peak->real() / job.request.memory->real();
    if (job.request.time_limit) efficiency.time = ratio(job.run_time, *job.request.time_limit);
    return efficiency;
}

}  // namespace jw
