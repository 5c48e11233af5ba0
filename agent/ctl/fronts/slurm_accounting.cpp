// sacct and sshare.

#include "agent/base/text.hpp"
#include "agent/ctl/fronts/fronts.hpp"
#include "agent/os/system.hpp"
#include "agent/script/forms.hpp"

namespace jw {
namespace {

using Text = std::string;
using J = const JobSummary&;

/// A negative width aligns left. What does not fit ends in a +.
Text format_report(const Invocation& given, const std::vector<int>& widths,
                   std::vector<std::vector<Text>> lines) {
    const bool parsable = given.has("parsable") || given.has("parsable2");
    if (!parsable) {
        std::vector<Text>& rule = *lines.emplace(lines.begin() + 1);
        for (const int width : widths) rule.emplace_back(static_cast<std::size_t>(std::abs(width)), '-');
    }
    if (given.has("noheader")) lines.erase(lines.begin(), lines.begin() + (parsable ? 1 : 2));
    Text text;
    for (std::vector<Text>& cells : lines) {
        for (std::size_t i = 0; i < cells.size() && !parsable; ++i) {
            const auto width = static_cast<std::size_t>(std::abs(widths[i]));
            const Text cell = cells[i].size() > width ? cells[i].substr(0, width - 1) + "+" : cells[i];
            cells[i] =
                widths[i] < 0 ? fmt::format("{:<{}}", cell, width) : fmt::format("{:>{}}", cell, width);
        }
        const Text between = parsable ? given.text("delimiter", "|") : " ";
        text += join(cells, between) + (given.has("parsable2") ? "" : between) + "\n";
    }
    return text;
}

struct Field {
    const char* name;
    int width;
    Text (*read)(J);
};

Text cpus(J job) {
    return std::to_string(job.cpus);
}

Text one(J /*job*/) {
    return "1";
}

constexpr auto fields = std::to_array<Field>(
    {{"JobID", -12, slurm_id},
     {"JobIDRaw", -12, slurm_number},
     {"JobName", 10, [](J j) { return j.name.value_or(""); }},
     {"Partition", 10, [](J j) { return j.partition; }},
     {"Account", 10, [](J j) { return j.account; }},
     {"QOS", 10, [](J j) { return j.qos; }},
     {"User", 9, [](J j) { return j.user; }},
     {"AllocCPUS", 10, cpus},
     {"NCPUS", 10, cpus},
     {"NNodes", 8, one},
     {"AllocNodes", 10, one},
     {"NodeList", 15, [](J j) { return j.started ? j.node : "None assigned"; }},
     {"State", 10, slurm_state},
     {"ExitCode", 8, slurm_exit_code},
     {"Submit", 19, [](J j) { return slurm_date(j.submitted, ""); }},
     {"Start", 19, [](J j) { return slurm_date(j.started, "Unknown"); }},
     {"End", 19, [](J j) { return slurm_date(j.ended, "Unknown"); }},
     {"Elapsed", 10, [](J j) { return slurm_duration(j.run_time, true); }},
     {"ElapsedRaw", 10, [](J j) { return std::to_string(j.run_time / 1s); }},
     {"Timelimit", 10, [](J j) { return j.time_limit ? slurm_duration(*j.time_limit, true) : "UNLIMITED"; }},
     {"CPUTime", 10, [](J j) { return slurm_duration(j.run_time * j.cpus, true); }},
     {"TotalCPU", 10, [](J j) { return j.cpu_time ? slurm_duration(*j.cpu_time, true) : ""; }},
     {"ReqMem", 10, [](J j) { return j.memory_limit ? slurm_size(*j.memory_limit) : ""; }},
     {"MaxRSS", 10,
      [](J j) { return j.memory && j.ended ? fmt::format("{}K", j.memory->count >> 10U) : ""; }}});

/// The forms of --begin, but for "now-1day", and a bare time is today's.
Result<WallTime> parse_past(const Text& text) {
    const WallTime now = wall_now();
    if (text.starts_with("now-")) return now - (JW_TRY(parse_begin("now+" + text.substr(4), now)) - now);
    return parse_begin(text, text == "now" ? now : JW_TRY(parse_begin("today", now)));
}

Result<Output> sacct(const Invocation& given) {
    std::vector<const Field*> chosen;
    std::vector<int> widths;
    std::vector<std::vector<Text>> lines(1);
    for (const Text& item : items_of(given.text(
             "format", given.has("brief") ? "JobID,State,ExitCode"
                                          : "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"))) {
        const Text name = lower_case(item.substr(0, item.find('%')));
        const auto* field = std::ranges::find_if(
            fields, [&](const Field& f) { return lower_case(f.name).starts_with(name); });
        if (field == fields.end())
            return usage_error(fail("the field {} is not supported", quote(item))
                                   .with_hint("try agentctl report JOB --json"));
        const int width = parse_number<std::int16_t>(item.substr(item.find('%') + 1)).value_or(0);
        chosen.push_back(field);
        widths.push_back(width != 0 ? width : field->width);
        lines.front().emplace_back(field->name);
    }
    const WallTime since = given.has("jobs") && !given.has("starttime")
                               ? WallTime{}
                               : JW_TRY(parse_past(given.text("starttime", "today")));
    const WallTime until = given.has("endtime") ? JW_TRY(parse_past(given.text("endtime"))) : WallTime::max();
    const bool everyones =
        given.has("allusers") || given.has("user") || given.has("jobs") || ::geteuid() == 0;
    const Text own = own_user_name();
    const Call call{.op = Op::jobs, .all = true, .since = since};
    for (J job : filter_jobs(JW_TRY(jobs_named(given.client(), call, items_of(given.text("jobs")))), given)) {
        if (!JW_TRY(is_in_states(job, given.text("state"))) || job.submitted > until ||
            (!everyones && job.user != own))
            continue;
        std::vector<Text>& cells = lines.emplace_back();
        for (const Field* field : chosen) cells.push_back(field->read(job));
    }
    return Output{format_report(given, widths, std::move(lines))};
}

Result<Output> sshare(const Invocation& given) {
    const std::vector<Text> users = items_of(given.text("users", own_user_name()));
    std::vector<std::vector<Text>> lines{
        {"Account", "User", "RawShares", "NormShares", "RawUsage", "EffectvUsage", "FairShare"}};
    for (const ShareStatus& row : JW_TRY(given.client().call({.op = Op::shares})).shares) {
        const Text account = row.account.empty() ? "root" : row.account;
        if (row.user.empty() ? given.has("Users") : !given.has("all") && !contains(users, row.user)) continue;
        if (given.has("accounts") && !contains(items_of(given.text("accounts")), account)) continue;
        lines.push_back({Text(given.has("Users") ? 0 : static_cast<std::size_t>(row.depth), ' ') + account,
                         row.user, row.depth == 0 ? "" : std::to_string(row.shares),
                         fmt::format("{:f}", row.share), fmt::format("{:.0f}", row.cpu_seconds),
                         fmt::format("{:f}", row.effective_usage), fmt::format("{:f}", row.factor)});
    }
    return Output{format_report(given, {-20, 10, 10, 11, 11, 13, 10}, std::move(lines))};
}

}  // namespace

std::vector<Subcommand> slurm_accounting_fronts() {
    const Option parsable{"parsable,p", nullptr, "a | after each field"};
    const Option parsable2{"parsable2,P", nullptr, "a | between fields"};
    const Option no_header{"noheader,n", nullptr, "no heading"};
    return {{.name = "sacct",
             .summary = "List today's jobs, a line each",
             .options = {parsable,
                         parsable2,
                         no_header,
                         {"delimiter", "TEXT", "in place of |"},
                         {"jobs,j", "LIST", "these, from any day"},
                         {"format,o", "LIST", "the fields, such as JobID,State%20"},
                         {"brief,b", nullptr, "id, state and exit code"},
                         {"allocations,X", nullptr, "no lines for steps, as always here"},
                         {"user,u", "LIST", "their jobs"},
                         {"allusers,a", nullptr, "everyone's"},
                         {"name", "LIST", "only those of these names"},
                         {"partition,r", "LIST", "only those in these"},
                         {"account,A", "LIST", "only those under these"},
                         {"state,s", "LIST", "only those in these"},
                         {"starttime,S", "TIME", "such as 2030-03-01 or now-7days"},
                         {"endtime,E", "TIME", "none submitted later"}},
             .run = sacct},
            {.name = "sshare",
             .summary = "Show shares and recent usage",
             .options = {parsable,
                         parsable2,
                         no_header,
                         {"all,a", nullptr, "every user"},
                         {"users,u", "LIST", "these users"},
                         {"accounts,A", "LIST", "these accounts"},
                         {"Users,U", nullptr, "no lines for accounts"}},
             .run = sshare}};
}

}  // namespace jw
