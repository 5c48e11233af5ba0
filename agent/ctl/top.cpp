#include <poll.h>

#include <csignal>

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/explain/screen.hpp"
#include "agent/os/files.hpp"
#include "agent/os/system.hpp"
#include "agent/os/terminal.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

struct Frame {
    NodeStatus node;
    Topology topology;
    std::vector<JobSummary> jobs;
};

Result<Frame> fetch(const Client& client) {
    Reply reply = JW_TRY(client.call({.op = Op::topology}));
    return Frame{JW_TRY(expect(reply.status)), JW_TRY(expect(reply.topology)), std::move(reply.jobs)};
}

/// Returns false for a key that quits.
bool obey_keys(Screen& screen, std::size_t jobs) {
    std::array<char, 64> buffer{};
    const ssize_t got = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (got <= 0) return false;
    const std::string_view keys(buffer.data(), static_cast<std::size_t>(got));
    const bool down = keys.ends_with('j') || keys.ends_with("[B");
    const bool up = keys.ends_with('k') || keys.ends_with("[A");
    if (down && screen.first_job + 1 < jobs) ++screen.first_job;
    if (up && screen.first_job > 0) --screen.first_job;
    return keys.find_first_of("q\x03\x04") == std::string_view::npos;
}

/// A daemon that is being restarted leaves its complaint on the screen until it is back.
Result<> show_live(const Client& client, Duration interval) {
    const Fd signals = signal_descriptor({SIGWINCH, SIGINT, SIGTERM, SIGHUP});
    const RawMode raw(STDIN_FILENO);
    for (Screen screen{.palette = terminal_palette()};;) {
        const winsize size = window_size(STDOUT_FILENO).value_or(winsize{24, 80, 0, 0});
        screen.columns = size.ws_col;
        screen.rows = size.ws_row;
        const auto frame = fetch(client);
        const auto lines = frame ? draw_top(frame->node, frame->topology, frame->jobs, screen)
                                 : std::vector{frame.error().message()};
        // Each line is cleared before it is drawn: clearing after one that fills the row would take its last
        // cell.
        JW_TRY(write_all(
            STDOUT_FILENO, "the terminal",
            "\x1b[H\x1b[K" + join(lines, "\r\n\x1b[K") + (lines.size() < screen.rows ? "\r\n\x1b[J" : "")));
        std::array sources{pollfd{signals.get(), POLLIN, 0}, pollfd{STDIN_FILENO, POLLIN, 0}};
        ::poll(sources.data(), ::isatty(STDIN_FILENO) != 0 ? 2 : 1, static_cast<int>(interval / 1ms));
        if (const int signal = take_signal(signals); signal != 0 && signal != SIGWINCH) return {};
        if (sources[1].revents != 0 && !obey_keys(screen, frame ? frame->jobs.size() : 0)) return {};
    }
}

Result<Output> top(const Invocation& given) {
    const auto interval = parse_duration(given.text("interval", "1s"));
    if (!interval) return usage_error(interval.error());
    if (*interval < 100ms || *interval > 1h) return usage_error(fail("--interval must be from 100ms to 1h"));
    const Frame frame = JW_TRY(fetch(given.client()));
    if (given.has("json")) return Output{top_json(frame.node, frame.topology, frame.jobs)};
    if (given.has("once") || ::isatty(STDOUT_FILENO) == 0 ||
        environment_variable("TERM").value_or("dumb") == "dumb") {
        const Screen page{window_size(STDOUT_FILENO).value_or(winsize{0, 100, 0, 0}).ws_col, 100'000,
                          terminal_palette()};
        return Output{join(draw_top(frame.node, frame.topology, frame.jobs, page), "\n") + "\n"};
    }
    JW_TRY(write_all(STDOUT_FILENO, "the terminal", "\x1b[?1049h\x1b[?25l"));
    const Result<> shown = show_live(given.client(), *interval);
    JW_TRY(write_all(STDOUT_FILENO, "the terminal", "\x1b[?25h\x1b[?1049l"));
    JW_TRY(shown);
    return Output{};
}

}  // namespace

Subcommand top_command() {
    return {.name = "top",
            .summary = "Watch sockets, cores, jobs and strays live; q quits",
            .options = {{"interval", "TIME", "between frames; default 1s"},
                        {"once", nullptr, "print one frame, as into a pipe"}},
            .run = top};
}

}  // namespace jw
