#include "agent/ctl/lookup.hpp"

#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/wait.h>

#include "agent/base/text.hpp"
#include "agent/config/config.hpp"
#include "agent/foreign/facts.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/system.hpp"
#include "agent/policy/ending.hpp"
#include "agent/shelf/shelf.hpp"
#include "agent/wire/verdict.hpp"

namespace jw {
namespace {

Result<std::string> verdict_directory(const Invocation& given, const Result<Reply>& local) {
    if (given.has("verdict-dir")) return given.text("verdict-dir");
    if (given.has("config")) return JW_TRY(load_settings(given.text("config"))).settings.agent.verdict_dir;
    if (auto named = environment_variable("JOBWARDEN_VERDICT_DIR")) return *named;
    if (local) return local->verdict_dir;
    if (::access(default_settings_file(0).c_str(), R_OK) != 0) return std::string();
    return JW_TRY(load_settings(default_settings_file(0))).settings.agent.verdict_dir;
}

Result<std::vector<Uid>> users_to_search(const Invocation& given, const std::string& directory) {
    if (!given.has("user"))
        return ::geteuid() == 0 ? VerdictShelf::users(directory) : std::vector<Uid>{::geteuid()};
    const passwd* entry =
        ::getpwnam(given.text("user").c_str());  // NOLINT(concurrency-mt-unsafe): there is one thread
    const auto uid = entry != nullptr ? entry->pw_uid : parse_number<Uid>(given.text("user"));
    if (!uid) return fail("there is no user {}", quote(given.text("user")));
    return std::vector<Uid>{*uid};
}

Result<Job> read_verdict_of(const std::string& text, Uid user, const std::string& id) {
    Job job = JW_TRY(read_verdict(text));
    if (job.owner.uid != user || (job.id != id && job.alias != id))
        return fail("a file of uid {} is not a verdict of its job {}", user, id);
    return job;
}

std::vector<Job> read_shelf(const std::string& directory, Uid user, const std::string& id) {
    // As that user, since root squash leaves root no rights of its own there.
    const bool is_root = ::geteuid() == 0;
    if (is_root) ::setfsuid(user);
    const auto texts = VerdictShelf(directory, user).get(id);
    if (is_root) ::setfsuid(0);

    std::vector<Job> records;
    if (!texts) warn(texts.error().message());
    for (const std::string& text : texts ? *texts : std::vector<std::string>{}) {
        auto record = read_verdict_of(text, user, id);
        if (!record) warn(record.error().message());
        if (record) records.push_back(*std::move(record));
    }
    return records;
}

Result<std::vector<Job>> published(const Invocation& given, const std::string& directory,
                                   const std::string& id) {
    std::vector<Job> found;
    for (const Uid user : JW_TRY(users_to_search(given, directory))) {
        std::vector<Job> records = read_shelf(directory, user, id);
        if (records.empty()) continue;
        if (!found.empty())
            return fail("uids {} and {} both have a verdict of job {}", found.front().owner.uid, user, id)
                .with_hint("choose with --user");
        found = std::move(records);
    }
    return found;
}

Result<std::string> output_of(std::vector<std::string> command) {
    Pipe pipe = JW_TRY(make_pipe());
    const Pid pid = JW_TRY(spawn({std::move(command), current_environment(), {-1, pipe.write.get()}}));
    pipe.write = {};
    auto text = read_all(pipe.read.get(), "its output");
    int status = 0;
    ::waitpid(pid, &status, 0);
    return status == 0 ? text : fail("it failed");
}

std::optional<Story> ask_slurm(const std::string& id) {
    if (!is_plain_name(id)) return std::nullopt;
    Story story{.source = "scontrol"};
    auto facts = parse_scontrol(output_of({"scontrol", "show", "job", id}).value_or(""), id, "");
    if (!facts) {
        story.source = "sacct";
        facts = parse_sacct(output_of({"sacct", "-nPX", "-j", id, "-o", sacct_fields}).value_or(""));
    }
    if (!facts) return std::nullopt;
    Job& job = story.lead = {.id = facts->id,
                             .scheduler = Scheduler::slurm,
                             .node = facts->nodes,
                             .owner = facts->owner.value_or(Owner{}),
                             .request = {.name = facts->name,
                                         .partition = facts->partition,
                                         .cpus = 0,
                                         .time_limit = facts->time_limit},
                             .state = facts->running ? JobState::running : JobState::pending,
                             .run_time = facts->run_time,
                             .scheduler_state = facts->state};
    if (facts->running || facts->state == "PENDING") return story;
    apply_ending(*facts, job);

    const Ending ending = judge_ending(job);
    job.state = ending.state;
    job.reason = ending.reason;
    return story;
}

}  // namespace

std::vector<Option> lookup_options() {
    return {{"verdict-dir", "DIR", "where nodes publish verdicts; default: the settings' verdict_dir"},
            {"config", "FILE", "the settings to take that from"},
            {"user", "NAME", "for root: whose job it is"}};
}

Result<Story> look_up_job(const Invocation& given) {
    const std::string& id = given.operands.front();
    const Result<Reply> local = given.client().call({.op = Op::job, .id = id});
    std::vector<Job> records;
    if (local && local->job) records.push_back(*local->job);
    if (!records.empty() && records.front().scheduler == Scheduler::jobwarden)
        return tell_story(std::move(records), "daemon");
    if (!local && local.error().code == EPERM) return local.error();

    const std::string directory = JW_TRY(verdict_directory(given, local));
    const bool is_local = !records.empty();
    if (is_local && !directory.empty()) {
        std::ranges::move(read_shelf(directory, records.front().owner.uid, records.front().id),
                          std::back_inserter(records));
    } else if (!directory.empty()) {
        records = JW_TRY(published(given, directory, id));
    }
    if (!records.empty()) return tell_story(std::move(records), is_local ? "daemon" : "verdict_dir");
    if (auto story = ask_slurm(id)) return *std::move(story);
    if (local) return no_such_job(id);
    if (directory.empty()) return local.error();
    return fail("{} has no verdict of yours on job {}", printable(directory), quote(id));
}

}  // namespace jw
