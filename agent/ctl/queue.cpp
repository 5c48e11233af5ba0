// The commands that show the queue.

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/ctl/table.hpp"
#include "agent/os/system.hpp"
#include "agent/wire/queue_views.hpp"

namespace jw {
namespace {

std::string expected_start(const JobSummary& job, const Standing& standing) {
    if (standing.expected_start) {
        const Duration left = std::chrono::ceil<std::chrono::seconds>(
            std::max(*standing.expected_start - wall_now(), Duration{}));
        const char* how = standing.reason == Wait::begin_time ? "not before"
                          : standing.reserved                 ? "reserved for"
                                                              : "expected by";
        return fmt::format(
            "{} {}, in {}{}", how, format_local_time(*standing.expected_start), format_duration(left),
            standing.reason == Wait::begin_time ? "" : "; sooner if jobs end before their limits");
    }
    if (standing.reason == Wait::held) return "after agentctl release " + job.id;
    if (standing.reason != Wait::priority && standing.reason != Wait::resources) return "not known";
    return "not known: a job before it has no time limit, or the queue is too long to plan";
}

std::string pending_page(const JobSummary& job, const Standing& standing) {
    const Priority& priority = standing.priority;
    std::vector<std::string> others(
        standing.waits_for.begin(),
        standing.waits_for.begin() + std::min<long>(std::ssize(standing.waits_for), 12));
    if (others.size() < standing.waits_for.size())
        others.push_back(fmt::format("and {} more", standing.waits_for.size() - others.size()));
    std::string page =
        wrap(fmt::format("Job {} ({}) waits: {}.", job.id, job.name.value_or(""), standing.detail)) + "\n";
    page += wrap(name_of(standing.reason), "  Reason    ");
    if (!others.empty())
        page += wrap(fmt::format("{} {}", others.size() == 1 ? "job" : "jobs", join(others, ", ")),
                     "  Waits for ");
    if (standing.ahead > 0) page += wrap(count_of(standing.ahead, "job"), "  Ahead     ");
    page +=
        wrap(fmt::format("{:.0f} = fair-share {:.0f} + age {:.0f} + size {:.0f} + QOS {:.0f} - nice {:.0f}",
                         priority.total(), priority.fair_share, priority.age, priority.size, priority.qos,
                         priority.nice),
             "  Priority  ");
    page += wrap(expected_start(job, standing), "  Start     ");
    if (!job.time_limit && standing.reason == Wait::priority)
        page += "\nWith a time limit (-t), it could start in a gap before the others.\n";
    return page;
}

Result<std::string> why_pending(const Invocation& given) {
    const JobSummary job =
        JW_TRY(given.client().call({.op = Op::pending, .id = given.operands.front()})).jobs.at(0);
    if (given.has("json")) return pending_json(job);
    return job.standing
               ? pending_page(job, *job.standing)
               : fmt::format("Job {0} is not waiting; its state is {1}. See agentctl why-killed {0}\n",
                             job.id, name_of(job.state));
}

Result<std::string> partitions(const Invocation& given) {
    const NodeStatus node = JW_TRY(status_of(given.client()));
    if (given.has("json")) return partitions_json(node);
    if (!node.scheduling) return std::string("This node takes no jobs through agentctl.\n");
    Rows rows;
    for (const PartitionStatus& p : node.partitions) {
        rows.push_back({p.name + (p.is_default ? "*" : ""), p.max_time ? format_duration(*p.max_time) : "-",
                        std::to_string(p.running), std::to_string(p.running_cpus),
                        p.guaranteed_cpus > 0 ? std::to_string(p.guaranteed_cpus) : "-",
                        std::to_string(p.pending), std::to_string(p.reserved_cpus),
                        p.longest_wait >= 1s
                            ? format_duration(std::chrono::floor<std::chrono::seconds>(p.longest_wait))
                            : "-"});
    }
    std::string text = format_table({"PARTITION", ">MAX TIME", ">RUNNING", ">CPUS", ">GUARANTEED", ">WAITING",
                                     ">RESERVED", ">LONGEST WAIT"},
                                    rows);
    rows.clear();
    for (const ResourceStatus& resource : node.resources) {
        const auto amount = [&](std::int64_t count) {
            return resource.kind == "size" ? format_size(mib(static_cast<std::uint64_t>(count)))
                                           : std::to_string(count);
        };
        rows.push_back({resource.name, amount(resource.used), amount(resource.total)});
    }
    if (!rows.empty()) text += "\n" + format_table({"RESOURCE", ">USED", ">TOTAL"}, rows);
    return node.drained.empty() ? text : text + "\n" + wrap(node.drained, "Drained: ");
}

Result<std::string> shares(const Invocation& given) {
    const Reply reply = JW_TRY(given.client().call({.op = Op::shares}));
    const PriorityWeights weights = reply.weights.value_or(PriorityWeights{});
    if (given.has("json")) return shares_json(reply.shares, weights);
    Rows rows;
    for (const ShareStatus& row : reply.shares) {
        const std::string name = !row.user.empty()     ? row.user
                                 : row.account.empty() ? "(all)"
                                                       : row.account + "/";
        rows.push_back({std::string(2 * static_cast<std::size_t>(row.depth), ' ') + name,
                        fmt::format("{:.1f}%", 100 * row.share),
                        fmt::format("{:.1f}", row.cpu_seconds / 3600), fmt::format("{:.3f}", row.factor)});
    }
    return format_table({"ACCOUNT OR USER", ">SHARE", ">CPU HOURS", ">FACTOR"}, rows) +
           fmt::format("\nUsage halves in {}. Weights: fair-share {}, age {}, size {}, QOS {}.\n",
                       format_duration(weights.half_life), weights.fair_share, weights.age, weights.size,
                       weights.qos);
}

}  // namespace

std::vector<Subcommand> queue_commands() {
    return {{.name = "why-pending",
             .operands = "JOB",
             .summary = "Explain why a job waits, and when it should start",
             .least_operands = 1,
             .most_operands = 1,
             .run = printing<why_pending>},
            {.name = "partitions",
             .summary = "Show partitions, licences and devices, with their use",
             .run = printing<partitions>},
            {.name = "shares",
             .summary = "Show each account's and user's share and recent usage",
             .run = printing<shares>}};
}

}  // namespace jw
