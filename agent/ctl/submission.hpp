#pragma once
// What `submit`, `run`, and their fronts share.

#include "agent/ctl/command.hpp"
#include "agent/script/options.hpp"

namespace jw {

/// A command line, with the script that it names or stands for.
struct Draft {
    Wishes wishes{};
    std::string file{};  // as the user named it; empty for standard input and for a bare command
    std::string script{};
    std::vector<std::string> operands{};  // what follows the options and the script's name
};

/// Reads the options at the start of `arguments` into `wishes`, and returns the rest.
using CommandLineReader = Result<std::span<const Word>> (*)(std::span<const Word>, Wishes&);

Result<std::span<const Word>> read_batch_options(std::span<const Word> words, Wishes& wishes);

/// The command line alone. A mistake in it is a usage error.
Result<Draft> read_command_line(const std::vector<std::string>& arguments, CommandLineReader read,
                                Dialect dialect = Dialect::none);

/// Reads `draft.file`, or standard input, and lays the command line over its directives.
Result<> read_script(Draft& draft, const std::vector<std::string>& arguments, CommandLineReader read);

/// Prints the draft's warnings, and queues it.
Result<JobSummary> send_to_daemon(const Draft& draft);

/// As a shell would give it. It waits for the job to end.
Result<int> exit_status_of(const Client& client, const std::string& job);

/// Of `submit` and `sbatch`, which differ in a word of their answer and in reading standard input.
Result<Output> submit_batch(const std::vector<std::string>& arguments, bool as_sbatch);

/// A job that is tied to this terminal and to this process; inside a job, a step of it.
Result<Output> run(const std::vector<std::string>& arguments);

/// The job's side of that.
Result<Output> attach(const std::vector<std::string>& arguments);

/// Queues `draft.operands` as such a job. As a shell, it is one process that may start steps.
Result<Output> run_interactively(Draft draft, bool as_shell);

}  // namespace jw
