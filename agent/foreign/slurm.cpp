#include <algorithm>

#include <map>

#include "agent/base/text.hpp"
#include "agent/foreign/facts.hpp"

namespace jw {
namespace {

/// The KEY=VALUE words of scontrol's output.
class Words {
public:
    explicit Words(std::string_view text) {
        for (const std::string_view word : split(text, " \n")) {
            const auto equals = word.find('=');
            if (equals != std::string_view::npos)
                words_.emplace(word.substr(0, equals), word.substr(equals + 1));
        }
    }

    /// Empty unless the key is there exactly once.
    std::string_view operator[](std::string_view key) const {
        return words_.count(key) == 1 ? words_.find(key)->second : "";
    }

private:
    std::multimap<std::string_view, std::string_view> words_;
};

/// The rest of the line after the first `key`.
std::string_view rest_of_line(std::string_view text, std::string_view key) {
    const auto at = text.find(key);
    if (at == std::string_view::npos) return {};
    text.remove_prefix(at + key.size());
    return text.substr(0, text.find('\n'));
}

/// "ann(1001)"
std::optional<Uid> number_in_brackets(std::string_view text) {
    if (!text.ends_with(')')) return std::nullopt;
    text.remove_suffix(1);
    return parse_number<Uid>(text.substr(text.rfind('(') + 1));
}

/// The id that users write. It stands before the job's name, so nothing that they wrote can reach it.
std::string public_id(std::string_view record) {
    const Words head(record.substr(0, record.find(" JobName=")));
    const bool is_task =
        parse_number<std::uint32_t>(head["ArrayJobId"]) && parse_number<std::uint32_t>(head["ArrayTaskId"]);
    return is_task ? fmt::format("{}_{}", head["ArrayJobId"], head["ArrayTaskId"])
                   : std::string(head["JobId"]);
}

/// Asked for the id that a task shares with its array, scontrol describes every task.
Result<std::string_view> find_record(std::string_view answer, const std::string& id) {
    std::vector<std::string_view> matching;
    answer.remove_prefix(std::min(answer.find("JobId="), answer.size()));
    while (!answer.empty()) {
        const std::string_view record = answer.substr(0, answer.find("\nJobId="));
        answer.remove_prefix(std::min(record.size() + 1, answer.size()));
        if (record.starts_with("JobId=" + id + " ") || public_id(record) == id) matching.push_back(record);
    }
    if (matching.size() != 1) return fail("scontrol's answer has {} records of job {}", matching.size(), id);
    return matching.front();
}

/// "     Nodes=n[1-2] CPU_IDs=0-3 Mem=4000 GRES=", one for each set of nodes that are alike.
void read_allocation(std::string_view record, const Words& words, const std::string& node, JobFacts& facts) {
    std::vector<Words> ours;
    for (const std::string_view line : split(record, "\n")) {
        const Words detail(line);
        const bool applies = words["NumNodes"] == "1" || hostlist_contains(detail["Nodes"], node);
        if (trim(line).starts_with("Nodes=") && applies) ours.push_back(detail);
    }
    if (ours.size() != 1) return;
    facts.cpu_ids = CpuSet::parse(ours.front()["CPU_IDs"]).value_or({});
    facts.slots = facts.cpu_ids.size();
    const auto count = [&](std::string_view key) {
        return std::max(parse_number<int>(words[key]).value_or(1), 1);
    };
    facts.tasks = std::min(count("NumTasks"), facts.slots / count("CPUs/Task"));
    const auto megabytes = parse_number<std::uint32_t>(ours.front()["Mem"]);
    if (megabytes > 0U && words["MinMemoryNode"] != "0") facts.memory = mib(*megabytes);
}

void read_state(std::string_view state, std::string_view exit_code, JobFacts& facts) {
    constexpr std::array alive{"RUNNING",  "CONFIGURING", "COMPLETING", "SUSPENDED", "STOPPED",
                               "RESIZING", "SIGNALING",   "STAGE_OUT",  ""};
    facts.state = printable(state);
    facts.running = contains(alive, state);
    if (state == "TIMEOUT") facts.ended_by = Reason::time_limit;
    if (state == "CANCELLED") facts.ended_by = Reason::cancelled;
    if (state == "OUT_OF_MEMORY") {
        // Its exit code is then Slurm's own, and says nothing of the script.
        facts.ended_by = Reason::memory_limit;
        facts.by_the_kernel = true;
    } else if (state == "COMPLETED" || state == "FAILED") {
        const auto signal = parse_number<int>(exit_code.substr(exit_code.find(':') + 1));
        (signal > 0 ? facts.exit.signal : facts.exit.code) =
            signal > 0 ? signal : parse_number<int>(exit_code.substr(0, exit_code.find(':')));
    } else if (!facts.running && facts.ended_by == Reason::none) {
        facts.exit.failure =
            state == "PENDING" ? "Slurm put it back in the queue" : "Slurm ended it as " + facts.state;
    }
}

/// "[DAYS-]HH:MM:SS"
Duration parse_elapsed(std::string_view text) {
    const auto fields = split(text, "-:");
    const std::array<Duration, 4> units{1s, 1min, 1h, 24h};
    Duration total{};
    for (std::size_t i = 0; i < std::min(fields.size(), units.size()); ++i) {
        total += parse_number<std::int16_t>(fields[fields.size() - 1 - i]).value_or(0) * units.at(i);
    }
    return total;
}

}  // namespace

Result<JobFacts> parse_scontrol(std::string_view answer, const std::string& id, const std::string& node) {
    const std::string_view record = JW_TRY(find_record(answer, id));
    const Words words(record);
    JobFacts facts{
        .id = public_id(record),
        .name = printable(rest_of_line(record, " JobName="), 128),
        .partition = printable(words["Partition"]),
        .nodes = printable(words["NodeList"]),
        .time_limit = time_limit_of(words["TimeLimit"]),
        .script_here = words["BatchFlag"] != "0" && (words["BatchHost"] == node || words["NumNodes"] == "1"),
        .run_time = parse_elapsed(words["RunTime"])};
    if (!words["StdErr"].empty()) facts.error_file = rest_of_line(record, " StdErr=");
    const auto uid = number_in_brackets(words["UserId"]);
    const auto gid = number_in_brackets(words["GroupId"]);
    if (uid && gid)
        facts.owner = {.uid = *uid,
                       .gid = *gid,
                       .name = printable(words["UserId"].substr(0, words["UserId"].rfind('(')))};
    read_allocation(record, words, node, facts);
    read_state(words["JobState"], words["ExitCode"], facts);
    return facts;
}

Result<JobFacts> parse_sacct(std::string_view answer) {
    std::string_view line = answer.substr(0, answer.find('\n'));
    std::array<std::string_view, 9> fields;
    for (std::string_view& field : fields) {
        const auto bar = line.find('|');
        if (bar == std::string_view::npos) return fail("sacct does not know the job");
        field = line.substr(0, bar);
        line.remove_prefix(bar + 1);
    }
    JobFacts facts{
        .id = printable(fields[0]),
        .name = printable(line, 128),
        .partition = printable(fields[7]),
        .owner = Owner{.uid = parse_number<Uid>(fields[4]).value_or(0), .name = printable(fields[5])},
        .nodes = printable(fields[6]),
        .time_limit = time_limit_of(fields[8]),
        .run_time = std::chrono::seconds(parse_number<int>(fields[3]).value_or(0))};
    read_state(fields[1].substr(0, fields[1].find(' ')), fields[2], facts);  // "CANCELLED by 1001"
    return facts;
}

Result<SlurmNode> parse_slurm_node(std::string_view answer) {
    const Words words(answer.substr(0, answer.find("Reason=")));
    const auto count = [&](std::string_view key) {
        return std::clamp(parse_number<int>(words[key]).value_or(0), 0, 1024);
    };
    const std::string_view state = words["State"];
    if (state.empty()) return fail("scontrol's answer has no state of the node");
    return SlurmNode{.slots = count("Sockets") * count("CoresPerSocket") * count("ThreadsPerCore"),
                     .drained = state.find("DRAIN") != std::string_view::npos,
                     .reason = printable(rest_of_line(answer, "Reason="))};
}

bool slurm_allocates_memory(std::string_view config) {
    return rest_of_line(config, "\nSelectTypeParameters").find("MEMORY") != std::string_view::npos;
}

std::optional<CpuSet> map_slurm_cpus(const CpuSet& ids, int slots, const Topology& machine) {
    // Slurm counts socket by socket and core by core, as hwloc does. Told of no threads, it counts cores.
    const bool counts_threads = slots == machine.cpus.size();
    if (!counts_threads && slots > std::ssize(machine.cores)) return std::nullopt;
    std::vector<int> mapped;
    int id = 0;
    for (const Topology::Core& core : machine.cores) {
        for (const int cpu : core.cpus) {
            if (ids.contains(id)) mapped.push_back(cpu);
            if (counts_threads) ++id;
        }
        if (!counts_threads) ++id;
    }
    if (std::ssize(mapped) < ids.size()) return std::nullopt;
    return CpuSet(std::move(mapped));
}

}  // namespace jw
