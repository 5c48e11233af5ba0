#include <algorithm>
#include <map>

#include "agent/base/text.hpp"
#include "agent/foreign/facts.hpp"

namespace jw {
namespace {

/// OpenPBS: "(n1:ncpus=2:mem=1048576kb)+(n1[0]:ncpus=1+n1[1]:ncpus=1)+(n2:ncpus=2)".
void read_vnodes(std::string_view list, const std::string& node, JobFacts& facts) {
    bool memory_in_each = true;
    Bytes memory;
    for (const std::string_view chunk : split(list, "()+")) {
        const auto parts = split(chunk, ":");
        if (parts.empty() || !same_host(parts[0].substr(0, parts[0].find('[')), node)) continue;
        const Bytes before = memory;
        for (const std::string_view part : parts) {
            if (part.starts_with("ncpus="))
                facts.slots += parse_number<std::uint16_t>(part.substr(6)).value_or(0);
            if (part.starts_with("mem=")) memory += parse_size(part.substr(4)).value_or({});
        }
        facts.slots = std::min(facts.slots, CpuSet::limit);
        memory_in_each &= memory > before;
    }
    if (memory_in_each && memory > Bytes{}) facts.memory = memory;
}

/// Torque: "n1/0+n1/1+n2/0", or "n1/0-3,6+n2/0". OpenPBS: "n1/0*4".
int exec_slots_on(std::string_view list, const std::string& node) {
    int slots = 0;
    for (const std::string_view entry : split(list, "+")) {
        if (!same_host(entry.substr(0, entry.find('/')), node)) continue;
        const std::string_view cpus = entry.substr(entry.find('/') + 1);
        const auto star = cpus.find('*');
        slots += star == std::string_view::npos
                     ? CpuSet::parse(cpus).value_or({}).size()
                     : parse_number<std::uint16_t>(cpus.substr(star + 1)).value_or(0);
        slots = std::min(slots, CpuSet::limit);
    }
    return slots;
}

void read_exit_status(int status, JobFacts& facts) {
    // OpenPBS's codes for the limits on wall time and on memory. Past 256, the rest is a signal.
    if (status == -29 || status == -27) {
        facts.ended_by = status == -29 ? Reason::time_limit : Reason::memory_limit;
    } else if (status < 0) {
        facts.exit.failure = fmt::format("PBS ended it with status {}", status);
    } else {
        (status > 256 ? facts.exit.signal : facts.exit.code) = status % 256;
    }
}

}  // namespace

Result<JobFacts> parse_qstat(std::string_view answer, const std::string& id, const std::string& node) {
    if (answer.find("Job Id: ") == std::string_view::npos) return fail("qstat gave no record of job {}", id);
    // A long value goes on after a line break and a tab.
    const std::string unfolded = replace_all(answer, "\n\t", "");
    std::multimap<std::string_view, std::string_view> attributes;
    for (const std::string_view line : split(unfolded, "\n")) {
        const auto equals = line.find(" = ");
        if (equals != std::string_view::npos)
            attributes.emplace(trim(line.substr(0, equals)), trim(line.substr(equals + 3)));
    }
    const auto field = [&](std::string_view key) {
        return attributes.count(key) == 1 ? attributes.find(key)->second : "";
    };

    JobFacts facts{.id = id,
                   .name = printable(field("Job_Name"), 128),
                   .partition = printable(field("queue")),
                   .time_limit = time_limit_of(field("Resource_List.walltime")),
                   .state = printable(field("job_state"))};
    read_vnodes(field("exec_vnode"), node, facts);
    if (!attributes.contains("exec_vnode")) facts.slots = exec_slots_on(field("exec_host"), node);
    facts.exclusive = field("Resource_List.place").find("excl") != std::string_view::npos ||
                      field("node_exclusive") == "True" ||
                      field("Resource_List.naccesspolicy") == "singlejob";
    facts.running = !contains(std::array{"F", "C", "X", "Q", "H"}, facts.state);
    if (const auto status =
            parse_number<int>(field(attributes.contains("Exit_status") ? "Exit_status" : "exit_status"))) {
        read_exit_status(*status, facts);
    }
    return facts;
}

}  // namespace jw
