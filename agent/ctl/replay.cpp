#include "agent/policy/replay.hpp"

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/ctl/table.hpp"
#include "agent/os/system.hpp"
#include "agent/store/recording.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

/// The daemon's, with its last samples written out; with no daemon, that of the settings under trial.
Result<std::string> find_recording(const Invocation& given, const Settings& settings) {
    if (given.has("recording")) return given.text("recording");
    const auto reply = given.client().call({.op = Op::flush_recorder});
    if (reply) return reply->recording;
    const std::string path = settings.agent.state_dir + "/recording.db";
    if (::access(path.c_str(), R_OK) == 0) return path;
    return reply.error();
}

std::string first_time(const Replayed& result, Rung rung) {
    const auto step = std::ranges::find(result.steps, rung, &Step::rung);
    if (step == result.steps.end()) return "-";
    return step->observed ? "(" + format_duration(step->at) + ")" : format_duration(step->at);
}

std::string replay_text(const std::vector<Replayed>& results) {
    std::vector<std::vector<std::string>> rows;
    std::map<Rung, int> counts;
    Duration recorded{};
    bool any_observed = false;
    for (const Replayed& result : results) {
        recorded += result.recorded;
        if (result.steps.empty()) continue;
        for (const Rung rung : rungs_of(result.steps, false)) ++counts[rung];
        any_observed |= !rungs_of(result.steps, true).empty();
        rows.push_back({result.job.id, result.job.owner.name, printable(result.job.name, 20),
                        first_time(result, Rung::warn), first_time(result, Rung::throttle),
                        first_time(result, Rung::kill), std::string(name_of(result.steps.back().reason))});
    }
    std::string text =
        rows.empty()
            ? ""
            : format_table({"JOB", "USER", "NAME", ">WARNED", ">THROTTLED", ">KILLED", "REASON"}, rows) +
                  "\n";
    text += wrap(fmt::format(
        "Of {} with {} recorded, these settings would have warned {}, throttled {} and killed {}.",
        count_of(std::ssize(results), "job"), format_duration(recorded), counts[Rung::warn],
        counts[Rung::throttle], counts[Rung::kill]));
    return any_observed ? text + "Times in brackets are under action = \"observe\", which does nothing.\n"
                        : text;
}

Result<std::string> replay(const Invocation& given) {
    if (given.text("config").empty())
        return usage_error(fail("replay needs --config FILE, the settings to try"));
    WallTime since{};
    if (given.has("since")) {
        const auto age = parse_duration(given.text("since"));
        if (!age) return usage_error(age.error());
        since = wall_now() - *age;
    }
    const Settings settings = JW_TRY(settings_of(given));
    const std::string path = JW_TRY(find_recording(given, settings));
    const Recording recording = JW_TRY(Recording::open(path, Database::Access::read));
    Replay trial(settings);
    JW_TRY(recording.play(since, [&](const Clip& clip) { trial.feed(clip); }));
    return given.has("json") ? replay_json(trial.results()) : replay_text(trial.results());
}

}  // namespace

Subcommand replay_command() {
    return {.name = "replay",
            .summary = "List what other settings would have done to past jobs",
            .options = {{"config", "FILE", "the settings to try"},
                        {"since", "AGE", "only the last so long, such as 7d"},
                        {"recording", "FILE", "a recording.db; default: the daemon's"}},
            .run = printing<replay>};
}

}  // namespace jw
