#pragma once
// agentctl under the names of Slurm's and LSF's commands. Each only translates: options in, columns out.

#include "agent/ctl/command.hpp"

namespace jw {

std::vector<Subcommand> slurm_job_fronts();
std::vector<Subcommand> slurm_list_fronts();
std::vector<Subcommand> slurm_accounting_fronts();
Subcommand scontrol_front();
Subcommand sinfo_front();
std::vector<Subcommand> lsf_fronts();

/// Those among `jobs` whose user, name, partition, account and QOS are in the comma-separated options of
/// those names.
std::vector<JobSummary> filter_jobs(std::vector<JobSummary> jobs, const Invocation& given);

/// The jobs of these ids with their tasks, or with no id all that `call` lists. A task's range, 7_[1-3], is
/// expanded.
Result<std::vector<JobSummary>> jobs_named(const Client& client, Call call,
                                           const std::vector<std::string>& ids);
Result<std::vector<std::string>> expand_ids(const std::vector<std::string>& ids);

/// One line for each of the tasks that an array's line stands for.
std::vector<JobSummary> with_each_task(const std::vector<JobSummary>& jobs);

/// Those that wait come first, the latest first, so that no cancellation makes room for one that is to
/// follow.
std::vector<std::string> ids_to_cancel(std::vector<JobSummary> jobs);
std::vector<std::string> items_of(const std::string& list);
std::string own_user_name();

/// By strftime, in local time.
std::string format_time(WallTime time, const char* format);

// Slurm's words.
std::string or_null(const std::string& text);
std::string long_heading(const Invocation& given);         // the date above a long listing
std::string slurm_number(const JobSummary& job);           // a task's own
std::optional<WallTime> slurm_end(const JobSummary& job);  // or else when its limit comes
std::string slurm_id(const JobSummary& job);               // "7_[4-10%2]"
std::string slurm_state(const JobSummary& job);
std::string slurm_state_code(const JobSummary& job);
std::string slurm_reason(const JobSummary& job);
std::string slurm_priority(const JobSummary& job);
std::string slurm_exit_code(const JobSummary& job);
std::string slurm_size(Bytes size);
std::string slurm_date(std::optional<WallTime> time, const char* otherwise);
std::string slurm_duration(Duration time, bool with_hours = false);  // "1:05", or "00:01:05"

/// Whether the job is in one of these states, by their names or codes. An unknown one is an error.
Result<bool> is_in_states(const JobSummary& job, const std::string& list);

}  // namespace jw
