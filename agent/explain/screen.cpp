#include "agent/explain/screen.hpp"

#include <algorithm>
#include <map>

#include "agent/base/text.hpp"
#include "agent/explain/outsiders.hpp"

namespace jw {
namespace {

using Lines = std::vector<std::string>;
using Jobs = std::vector<JobSummary>;

constexpr std::size_t most_strays = 3;

bool offends(const JobSummary& job) {
    return job.oversubscribing || job.throttled || contains(job.findings, Finding::memory_overuse) ||
           contains(job.findings, Finding::heavy_io);
}

/// A job's mark, on its cores and in the list. Past the alphabet, jobs share one.
char mark_of(std::size_t index) {
    constexpr std::string_view marks = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    return index < marks.size() ? marks[index] : '#';
}

Tone tone_of(const JobSummary& job, std::size_t index) {
    constexpr std::array calm{Tone::green, Tone::cyan, Tone::blue, Tone::magenta};
    return offends(job) ? Tone::alarm : calm.at(index % calm.size());
}

/// Exactly `width` columns. A character past ASCII becomes a `?`, since its width is the terminal's secret.
std::string fit(std::string_view text, std::size_t width) {
    std::string plain;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (byte < 0x80 || byte >= 0xc0) plain += byte < 0x80 ? c : '?';
    }
    plain.resize(width, ' ');
    return plain;
}

std::string line(std::string_view text, Tone tone, const Screen& screen) {
    const std::string cut = fit(text, screen.columns);
    return screen.palette.paint(tone, cut.substr(0, cut.find_last_not_of(' ') + 1));
}

Lines draw_header(const NodeStatus& node, const Screen& screen) {
    const bool well = node.state == NodeState::idle || node.state == NodeState::busy;
    Lines lines{line(fmt::format("{}: {}   {} running, {} waiting   {} of {} CPUs free   sensor {}",
                                 node.node, name_of(node.state), node.running, node.pending, node.free_cpus,
                                 node.cpus, name_of(node.sensor)),
                     well ? Tone::bold : Tone::alarm, screen)};
    if (!node.discovery_problem.empty())
        lines.push_back(line("! " + node.discovery_problem, Tone::alarm, screen));
    for (std::size_t i = 0; i < std::min(node.strays.size(), most_strays); ++i)
        lines.push_back(line("! Strays of " + describe(node.strays[i]), Tone::alarm, screen));
    if (node.strays.size() > most_strays)
        lines.push_back(line(fmt::format("! and {} more: agentctl status", node.strays.size() - most_strays),
                             Tone::alarm, screen));
    return lines;
}

/// A character a core. Small sockets share a line, and a large one takes several.
Lines draw_cores(const Topology& topology, const Jobs& jobs, const Screen& screen) {
    std::map<int, std::vector<std::string>> sockets;
    for (const Topology::Core& core : topology.cores) {
        const JobSummary* holder = holder_of(core.cpus, jobs);
        const auto index = holder == nullptr ? 0 : static_cast<std::size_t>(holder - jobs.data());
        sockets[core.socket].push_back(
            holder == nullptr
                ? "."
                : screen.palette.paint(tone_of(*holder, index), std::string(1, mark_of(index))));
    }
    constexpr std::size_t label_width = 4;
    const std::size_t in_row = std::max(screen.columns, 2 * label_width) - label_width;
    Lines lines;
    std::size_t used = screen.columns;
    for (const auto& [socket, cores] : sockets) {
        const bool beside = used + 2 + label_width + cores.size() <= screen.columns;
        if (!beside) lines.emplace_back();
        lines.back() += fmt::format("{}S{:<3}", beside ? "  " : "", socket);
        used = (beside ? used + 2 : 0) + label_width + cores.size();
        for (std::size_t i = 0; i < cores.size(); ++i) {
            if (i > 0 && i % in_row == 0) lines.emplace_back(label_width, ' ');
            lines.back() += cores[i];
        }
    }
    return lines;
}

std::string job_row(const std::array<std::string, 10>& cells, std::size_t id_width) {
    return fmt::format("{:2} {} {} {} {:>6} {:>4} {:>5} {:>5} {:>9} {}", cells[0], fit(cells[1], id_width),
                       fit(cells[2], 8), fit(cells[3], 10), cells[4], cells[5], cells[6], cells[7], cells[8],
                       cells[9]);
}

Lines draw_jobs(const Jobs& jobs, std::size_t room, const Screen& screen) {
    if (jobs.empty()) return {"No job runs."};
    std::size_t id_width = 3;
    for (const JobSummary& job : jobs) id_width = std::max(id_width, job.id.size());
    Lines lines{
        line(job_row({"", "JOB", "USER", "NAME", "TIME", "CPUS", "USE", "BUSY", "MEMORY", "NOTE"}, id_width),
             Tone::bold, screen)};
    const std::size_t shown = jobs.size() < room ? jobs.size() : std::max<std::size_t>(room, 3) - 2;
    const std::size_t first = std::min(screen.first_job, jobs.size() - std::min(shown, jobs.size()));
    for (std::size_t i = first; i < std::min(first + shown, jobs.size()); ++i) {
        const JobSummary& job = jobs[i];
        const std::string row =
            job_row({{{offends(job) ? '!' : ' ', mark_of(i)},
                      job.id,
                      job.user,
                      job.name.value_or("-"),
                      format_duration(std::chrono::floor<std::chrono::seconds>(job.run_time)),
                      job.cpus > 0 ? std::to_string(job.cpus) : "?",
                      format_rate(job.use),
                      format_rate(job.busy),
                      job.memory ? format_size(*job.memory) : "-",
                      note_on(job)}},
                    id_width);
        lines.push_back(line(row, offends(job) ? Tone::alarm : Tone::plain, screen));
    }
    if (shown < jobs.size())
        lines.push_back(line(fmt::format("   jobs {} to {} of {}; j and k scroll, q quits", first + 1,
                                         first + shown, jobs.size()),
                             Tone::plain, screen));
    return lines;
}

}  // namespace

std::string note_on(const JobSummary& job) {
    std::vector<std::string> notes;
    if (job.throttled) notes.emplace_back("throttled");
    if (job.reason && job.reason != Reason::none && job.reason != Reason::cancelled)
        notes.emplace_back(name_of(*job.reason));
    for (const Finding finding : job.findings) {
        const bool said = contains(notes, name_of(finding)) ||
                          (finding == Finding::memory_overuse && job.reason == Reason::memory_limit);
        if (!said) notes.emplace_back(name_of(finding));
    }
    return join(notes, ",");
}

std::vector<std::string> draw_top(const NodeStatus& node, const Topology& topology,
                                  std::vector<JobSummary> running, const Screen& screen) {
    std::ranges::stable_partition(running, offends);
    Lines lines = draw_header(node, screen);
    lines.emplace_back();
    Lines cores = draw_cores(topology, running, screen);
    cores.resize(std::min(cores.size(), screen.rows / 2));
    lines.insert(lines.end(), cores.begin(), cores.end());
    lines.emplace_back();
    const Lines jobs = draw_jobs(running, screen.rows - std::min(screen.rows, lines.size()), screen);
    lines.insert(lines.end(), jobs.begin(), jobs.end());
    lines.resize(std::min(lines.size(), screen.rows));
    return lines;
}

}  // namespace jw
