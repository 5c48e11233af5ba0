#include "agent/ctl/fronts/fronts.hpp"

#include <ctime>
#include <functional>

#include "agent/base/indices.hpp"
#include "agent/base/text.hpp"
#include "agent/os/system.hpp"
#include "agent/os/users.hpp"

namespace jw {
namespace {

using StateName = std::pair<std::string_view, std::string_view>;
constexpr std::array<StateName, 12> state_names{{{"PENDING", "PD"},
                                                 {"RUNNING", "R"},
                                                 {"COMPLETED", "CD"},
                                                 {"FAILED", "F"},
                                                 {"CANCELLED", "CA"},
                                                 {"TIMEOUT", "TO"},
                                                 {"OUT_OF_MEMORY", "OOM"},
                                                 {"COMPLETING", "CG"},
                                                 {"CONFIGURING", "CF"},
                                                 {"SUSPENDED", "S"},
                                                 {"NODE_FAIL", "NF"},
                                                 {"PREEMPTED", "PR"}}};

StateName state_of(const JobSummary& job) {
    if (job.state == JobState::pending || job.state == JobState::running)
        return state_names.at(static_cast<std::size_t>(job.state));
    if (job.reason == Reason::time_limit) return state_names[5];
    if (job.reason == Reason::memory_limit && job.state != JobState::completed) return state_names[6];
    return job.state == JobState::completed   ? state_names[2]
           : job.state == JobState::cancelled ? state_names[4]
                                              : state_names[3];
}

}  // namespace

std::vector<std::string> items_of(const std::string& list) {
    // A comma inside brackets is a part of its item.
    std::vector<std::string> items;
    bool open = false;
    for (const std::string_view part : split(list, ",")) {
        if (open) items.back().append(",").append(part);
        if (!open) items.emplace_back(part);
        open = items.back().find('[') != std::string::npos && !items.back().ends_with(']');
    }
    return items;
}

std::string own_user_name() {
    return look_up({.uid = ::getuid(), .gid = ::getgid()}).name;
}

std::vector<JobSummary> filter_jobs(std::vector<JobSummary> jobs, const Invocation& given) {
    const auto keep = [&](const std::vector<std::string>& wanted, const auto& field) {
        if (!wanted.empty())
            std::erase_if(jobs,
                          [&](const JobSummary& job) { return !contains(wanted, std::invoke(field, job)); });
    };
    std::vector<std::string> users = items_of(given.text("user"));
    for (std::string& user : users) {
        if (const auto uid = parse_number<Uid>(user)) user = look_up({.uid = *uid}).name;
    }
    keep(users, &JobSummary::user);
    if (given.has("me")) keep({own_user_name()}, &JobSummary::user);
    keep(items_of(given.text("name")), &JobSummary::name);
    keep(items_of(given.text("partition")), &JobSummary::partition);
    keep(items_of(given.text("account")), &JobSummary::account);
    keep(items_of(given.text("qos")), &JobSummary::qos);
    return jobs;
}

Result<std::vector<std::string>> expand_ids(const std::vector<std::string>& ids) {
    std::vector<std::string> all;
    for (const std::string& list : ids) {
        for (const std::string& id : items_of(list)) {
            const auto bracket = id.find('[');
            if (bracket == std::string::npos) all.push_back(id);
            if (bracket == std::string::npos) continue;
            if (!id.ends_with(']') || id.ends_with("[]"))
                return usage_error(fail("{} is not a job, or tasks such as 7_[1-3]", quote(id)));
            const std::string array = id.substr(0, id.find_first_of("_["));
            Indices tasks =
                JW_TRY(Indices::parse(id.substr(bracket + 1, id.find_first_of("%]") - bracket - 1)));
            for (; !tasks.empty(); tasks.erase(tasks.front()))
                all.push_back(fmt::format("{}_{}", array, tasks.front()));
        }
    }
    return all;
}

Result<std::vector<JobSummary>> jobs_named(const Client& client, Call call,
                                           const std::vector<std::string>& ids) {
    if (ids.empty()) return list_jobs(client, call);
    std::vector<JobSummary> all;
    for (const std::string& id : JW_TRY(expand_ids(ids))) {
        call.id = id;
        auto jobs = list_jobs(client, call);
        // As in Slurm, one forgotten job among several is no error.
        if (!jobs && (ids.size() == 1 || jobs.error().what != no_such_job(id).what)) return jobs.error();
        if (jobs) std::ranges::move(*jobs, std::back_inserter(all));
    }
    return all;
}

std::vector<JobSummary> with_each_task(const std::vector<JobSummary>& jobs) {
    std::vector<JobSummary> all;
    for (JobSummary job : jobs) {
        Indices tasks = Indices::parse(std::exchange(job.array_tasks, "")).value_or({});
        if (tasks.empty()) all.push_back(job);
        job.number = job.id;
        for (; !tasks.empty(); tasks.erase(tasks.front()))
            all.emplace_back(job).id = fmt::format("{}_{}", job.id, tasks.front());
    }
    return all;
}

std::vector<std::string> ids_to_cancel(std::vector<JobSummary> jobs) {
    std::ranges::reverse(jobs);
    std::ranges::stable_sort(jobs, {}, &JobSummary::state);
    std::vector<std::string> ids(jobs.size());
    std::ranges::transform(jobs, ids.begin(), &JobSummary::id);
    return ids;
}

std::string format_time(WallTime time, const char* format) {
    const std::time_t seconds = time.time_since_epoch() / 1s;
    std::tm local{};
    std::array<char, 64> text{};
    return {text.data(), std::strftime(text.data(), text.size(), format, ::localtime_r(&seconds, &local))};
}

std::string or_null(const std::string& text) {
    return text.empty() ? "(null)" : text;
}

std::string long_heading(const Invocation& given) {
    return given.has("long") && !given.has("noheader")
               ? format_time(wall_now(), "%a %b %d %H:%M:%S %Y") + "\n"
               : "";
}

std::string slurm_number(const JobSummary& job) {
    return job.number.empty() ? job.id : job.number;
}

std::optional<WallTime> slurm_end(const JobSummary& job) {
    return job.ended || !job.started || !job.time_limit ? job.ended : *job.started + *job.time_limit;
}

std::string slurm_id(const JobSummary& job) {
    if (job.array_tasks.empty()) return job.id;
    return fmt::format("{}_[{}{}]", job.id, job.array_tasks,
                       job.array_limit > 0 ? fmt::format("%{}", job.array_limit) : "");
}

std::string slurm_state(const JobSummary& job) {
    return std::string(state_of(job).first);
}

std::string slurm_state_code(const JobSummary& job) {
    return std::string(state_of(job).second);
}

Result<bool> is_in_states(const JobSummary& job, const std::string& list) {
    bool found = list.empty();
    for (const std::string& name : items_of(upper_case(list))) {
        const auto* state = std::ranges::find_if(
            state_names, [&](const StateName& s) { return s.first == name || s.second == name; });
        if (state == state_names.end() && name != "ALL")
            return usage_error(fail("there is no state {}", quote(name)));
        found |= state == state_names.end() || *state == state_of(job);
    }
    return found;
}

std::string slurm_reason(const JobSummary& job) {
    constexpr std::array reasons{"None",
                                 "Priority",
                                 "Resources",
                                 "Dependency",
                                 "JobHeldUser",
                                 "JobHeldAdmin",
                                 "BeginTime",
                                 "JobArrayTaskLimit",
                                 "AssocGrpCpuLimit",
                                 "AssocGrpMemLimit",
                                 "AssocMaxJobsLimit",
                                 "ReqNodeNotAvail",
                                 "PartitionConfig"};
    static_assert(reasons.size() == names(Wait{}).size());
    return reasons.at(static_cast<std::size_t>(job.standing.value_or(Standing{}).reason));
}

std::string slurm_priority(const JobSummary& job) {
    const Standing standing = job.standing.value_or(Standing{});
    const bool held = standing.reason == Wait::held || standing.reason == Wait::held_by_admin;
    return fmt::format("{:.0f}", held ? 0 : std::max(standing.priority.total(), 1.0));
}

std::string slurm_exit_code(const JobSummary& job) {
    return fmt::format("{}:{}", job.exit_code.value_or(0), job.signal.value_or(0));
}

std::string slurm_size(Bytes size) {
    const std::uint64_t megabytes = size.count >> 20U;
    return megabytes == 0          ? "0"
           : megabytes % 1024 == 0 ? fmt::format("{}G", megabytes / 1024)
                                   : fmt::format("{}M", megabytes);
}

std::string slurm_date(std::optional<WallTime> time, const char* otherwise) {
    return time ? format_time(*time, "%Y-%m-%dT%H:%M:%S") : otherwise;
}

std::string slurm_duration(Duration time, bool with_hours) {
    const long all = std::max<long>(time / 1s, 0);
    const long hours = all / 3600;
    const std::string rest = fmt::format("{:02}:{:02}", all / 60 % 60, all % 60);
    if (hours >= 24) return fmt::format("{}-{:02}:{}", hours / 24, hours % 24, rest);
    if (with_hours || hours > 0) return fmt::format("{:0{}}:{}", hours, with_hours ? 2 : 1, rest);
    return fmt::format("{}:{:02}", all / 60, all % 60);
}

}  // namespace jw
