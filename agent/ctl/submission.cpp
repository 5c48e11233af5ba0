#include "agent/ctl/submission.hpp"

#include <pwd.h>
#include <sys/stat.h>

#include <filesystem>

#include "agent/base/text.hpp"
#include "agent/os/files.hpp"
#include "agent/os/spawn.hpp"
#include "agent/os/system.hpp"
#include "agent/script/directives.hpp"
#include "agent/script/environment.hpp"
#include "agent/script/forms.hpp"
#include "agent/script/submission.hpp"

namespace jw {
namespace {

namespace fs = std::filesystem;

/// Those of a fresh login.
Environment basic_environment() {
    Environment basics({"PATH=/usr/local/bin:/usr/bin:/bin"});
    const passwd* user = ::getpwuid(::getuid());  // NOLINT(concurrency-mt-unsafe): there is one thread
    if (user != nullptr) {
        for (const char* name : {"USER", "LOGNAME"}) basics.set(name, user->pw_name);
        basics.set("SHELL", user->pw_shell);
    }
    basics.set("HOME", environment_variable("HOME").value_or(user != nullptr ? user->pw_dir : "/"));
    return basics;
}

/// sbatch's variables rank between the script and the command line.
Result<> read_variables(Wishes& wishes) {
    for (const std::string& entry : current_environment()) {
        const std::string variable = entry.substr(0, entry.find('='));
        const auto value =
            variable.starts_with("SBATCH_") ? environment_variable(variable.c_str()) : std::nullopt;
        if (const auto set = value ? set_by_variable(variable, *value, wishes) : Result<>{}; !set)
            return fail("{}: {}", variable, set.error().message());
    }
    return {};
}

/// PBS and LSF take a directory for a file, and PBS counts from where the job was submitted, not from where
/// it runs.
std::string file_for(const Wishes& wishes, std::string path, const Environment& basics, const fs::path& here,
                     char kind) {
    if (path.empty() || wishes.dialect == Dialect::none || wishes.dialect == Dialect::slurm) return path;
    if (path.starts_with("~/"))
        path = replace_all(basics.get("HOME").value_or(""), "%", "%%") + path.substr(1);
    if (wishes.dialect == Dialect::pbs && !path.starts_with('/'))
        path = replace_all(here.string(), "%", "%%") + "/" + path;
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) return path;
    return path + (wishes.dialect == Dialect::pbs ? fmt::format("/%x.{}%j", kind)
                   : kind == 'o'                  ? "/%j.out"
                                                  : "/%j.err");
}

Result<Launch> launch_of(const Draft& draft) {
    const Wishes& wishes = draft.wishes;
    const Environment basics = basic_environment();
    const bool pbs = wishes.dialect == Dialect::pbs;
    const std::string wanted = wishes.directory.value_or(pbs ? basics.get("HOME").value_or("/") : ".");
    std::error_code error;
    const fs::path here = fs::current_path(error);
    const fs::path directory = fs::canonical(wanted, error);
    if (error) return Error{"cannot use the directory " + quote(wanted), error.value()};
    const mode_t mask = ::umask(0);
    ::umask(mask);
    const std::string fallback = fmt::format("{}-{}.out", wishes.dialect == Dialect::lsf ? "lsf" : "slurm",
                                             wishes.array ? "%A_%a" : "%j");
    const std::string own_shell = basics.get("SHELL").value_or("");
    const bool can_log_in = own_shell.ends_with("sh");
    return Launch{.script = draft.script,
                  .arguments = draft.operands,
                  .environment = exported(wishes, current_environment(), basics.entries()),
                  .directory = directory,
                  .output = file_for(wishes, wishes.output.value_or(fallback), basics, here, 'o'),
                  .error = file_for(wishes, wishes.error.value_or(""), basics, here, 'e'),
                  .umask = wishes.umask.value_or(mask),
                  .preset_threads = !wishes.no_presets,
                  .input = wishes.input.value_or(""),
                  .append = wishes.append,
                  .shell = wishes.shell.value_or(wishes.log_in && can_log_in ? own_shell : ""),
                  .log_in = wishes.log_in,
                  .submit_directory = here,
                  .command = draft.file.empty() ? "" : (here / draft.file).lexically_normal()};
}

Result<> check_nodes(const Wishes& wishes, const Client& client) {
    if (!wishes.nodelist && !wishes.exclude) return {};
    const std::string node = JW_TRY(status_of(client)).node;
    if (contains(JW_TRY(expand_hosts(wishes.exclude.value_or(""))), node))
        return fail("--exclude names {}, the only node here", node);
    for (const std::string& wanted : JW_TRY(expand_hosts(wishes.nodelist.value_or("")))) {
        if (wanted == node) continue;
        return fail("the job asks for the node {}, but jobwarden schedules only {}", quote(wanted), node)
            .with_hint("for work across nodes, run jobwarden beside Slurm and submit there");
    }
    return {};
}

}  // namespace

Result<std::span<const Word>> read_batch_options(std::span<const Word> words, Wishes& wishes) {
    return read_options(words, Front::batch, wishes);
}

Result<Draft> read_command_line(const std::vector<std::string>& arguments, CommandLineReader read,
                                Dialect dialect) {
    Draft draft{.wishes = {.now = wall_now(), .dialect = dialect}};
    if (read == read_batch_options) JW_TRY(read_variables(draft.wishes));
    const std::vector<Word> words = words_of(arguments);
    const auto rest = read(words, draft.wishes);
    if (!rest) return usage_error(rest.error());
    if (const auto consistent = check_consistency(draft.wishes); !consistent)
        return usage_error(consistent.error());
    for (const Word& word : *rest) draft.operands.push_back(word.text);
    if (!rest->empty() && rest->front().text.starts_with("\xe2\x80"))
        return usage_error(stray_word(rest->front()));
    return draft;
}

Result<> read_script(Draft& draft, const std::vector<std::string>& arguments, CommandLineReader read) {
    const std::string name = draft.file.empty() ? "standard input" : printable(draft.file);
    const std::string text = JW_TRY(draft.file.empty() ? read_all(STDIN_FILENO, name, largest_script)
                                                       : read_file(draft.file, largest_script));
    draft.script = JW_TRY(clean_script(text));
    if (trim(draft.script).empty()) return fail("the script is empty");

    const Wishes own =
        std::exchange(draft.wishes, {.now = draft.wishes.now, .dialect = draft.wishes.dialect});
    Wishes& wishes = draft.wishes;
    JW_TRY(read_directives(draft.script, name, wishes));
    if (own.memory || own.memory_per_cpu || own.memory_per_gpu)
        wishes.memory = wishes.memory_per_cpu = wishes.memory_per_gpu = std::nullopt;
    if (own.ntasks) wishes.max_tasks.reset();
    if (own.gpus || own.gpus_per_task || !own.gres.empty()) wishes.gpus = wishes.gpus_per_task = std::nullopt;
    if (read == read_batch_options) JW_TRY(read_variables(wishes));
    const std::vector<Word> words = words_of(arguments);
    JW_TRY(read(words, wishes));
    std::ranges::move(foresee(draft.script, name, wishes), std::back_inserter(wishes.warnings));
    return {};
}

Result<JobSummary> send_to_daemon(const Draft& draft) {
    const Wishes& wishes = draft.wishes;
    const Client client(wishes.socket.value_or(""));
    Call call{.op = Op::submit,
              .request = JW_TRY(request_of(wishes)),
              .hold = wishes.hold,
              .test_only = wishes.test_only};
    call.launch = JW_TRY(launch_of(draft));
    if (!wishes.name)
        call.request->name = wishes.wrap          ? "wrap"
                             : draft.file.empty() ? "sbatch"
                                                  : printable(fs::path(draft.file).filename().string(), 128);
    JW_TRY(check_nodes(wishes, client));
    const Reply reply = JW_TRY(client.call(call));
    for (const std::string& warning : warnings_of(wishes)) warn(warning);
    return reply.jobs.at(0);
}

Result<int> exit_status_of(const Client& client, const std::string& job) {
    const JobSummary ended = JW_TRY(client.call_patiently({.op = Op::wait, .id = job}, true)).jobs.at(0);
    if (ended.signal) return 128 + *ended.signal;
    return ended.state == JobState::completed ? 0 : std::max(ended.exit_code.value_or(1), 1);
}

}  // namespace jw
