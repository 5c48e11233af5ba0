#include "agent/base/text.hpp"
#include "agent/ctl/fronts/columns.hpp"
#include "agent/ctl/fronts/fronts.hpp"

namespace jw {
namespace {

using Text = std::string;

struct PartitionRow {
    const NodeStatus* node;
    PartitionStatus partition;

    [[nodiscard]] int taken() const { return node->cpus - node->free_cpus; }
    [[nodiscard]] std::pair<Text, Text> state() const {
        if (!node->drained.empty())
            return taken() > 0 ? std::pair<Text, Text>{"draining", "drng"}
                               : std::pair<Text, Text>{"drained", "drain"};
        if (taken() == 0) return {"idle", "idle"};
        return node->free_cpus == 0 ? std::pair<Text, Text>{"allocated", "alloc"}
                                    : std::pair<Text, Text>{"mixed", "mix"};
    }
    [[nodiscard]] Text by_state(int busy, int rest) const {
        return node->drained.empty() ? fmt::format("{}/{}/0/{}", busy, rest, busy + rest)
                                     : fmt::format("{}/0/{}/{}", busy, rest, busy + rest);
    }
};

using P = const PartitionRow&;
constexpr auto partition_columns = std::to_array<Column<PartitionRow>>(
    {{'P', "PARTITION", [](P p) { return p.partition.name + (p.partition.is_default ? "*" : ""); }},
     {'R', "PARTITION", [](P p) { return p.partition.name; }},
     {'a', "AVAIL", [](P) { return Text("up"); }},
     {'l', "TIMELIMIT",
      [](P p) { return p.partition.max_time ? slurm_duration(*p.partition.max_time) : "infinite"; }},
     {'s', "JOB_SIZE", [](P) { return Text("1-infinite"); }},
     {'r', "ROOT", [](P) { return Text("no"); }},
     {'h', "OVERSUBSCRIBE", [](P) { return Text("NO"); }},
     {'g', "GROUPS", [](P p) { return p.partition.groups.empty() ? "all" : join(p.partition.groups, ","); }},
     {'D', "NODES", [](P) { return Text("1"); }},
     {'t', "STATE", [](P p) { return p.state().second; }},
     {'T', "STATE", [](P p) { return p.state().first; }},
     {'N', "NODELIST", [](P p) { return p.node->node; }},
     {'n', "HOSTNAMES", [](P p) { return p.node->node; }},
     {'F', "NODES(A/I/O/T)", [](P p) { return p.by_state(p.taken() > 0 ? 1 : 0, p.taken() > 0 ? 0 : 1); }},
     {'C', "CPUS(A/I/O/T)", [](P p) { return p.by_state(p.taken(), p.node->free_cpus); }},
     {'c', "CPUS", [](P p) { return std::to_string(p.node->cpus); }},
     {'m', "MEMORY", [](P p) { return std::to_string(p.node->memory.count >> 20U); }},
     {'O', "CPU_LOAD", [](P p) { return p.node->load ? fmt::format("{:.2f}", *p.node->load) : "N/A"; }},
     {'E', "REASON", [](P p) { return p.node->drained.empty() ? "none" : p.node->drained; }},
     {'G', "GRES", [](P p) {
          std::vector<Text> devices;
          for (const ResourceStatus& r : p.node->resources) {
              if (r.kind == "device") devices.push_back(fmt::format("{}:{}", r.name, r.total));
          }
          return or_null(join(devices, ","));
      }}});

Result<Output> sinfo(const Invocation& given) {
    const NodeStatus node = JW_TRY(status_of(given.client()));
    std::vector<PartitionRow> rows;
    for (const PartitionStatus& partition : node.partitions) {
        if (!given.has("partition") || contains(items_of(given.text("partition")), partition.name))
            rows.push_back({&node, partition});
    }
    const char* format =
        given.has("summarize") ? "%#P %.5a %.10l %.16F %N"
        : given.has("Node") ? (given.has("long") ? "%#N %.6D %.9P %.11T %.4c %.6m %20E" : "%#N %.7D %.9P %6t")
        : given.has("long") ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
                            : "%#P %.5a %.10l %.6D %.6t %N";
    return Output{long_heading(given) +
                  JW_TRY(format_rows<PartitionRow>(given.text("format", format), partition_columns, rows,
                                                   !given.has("noheader")))};
}

}  // namespace

Subcommand sinfo_front() {
    return {.name = "sinfo",
            .summary = "Show the partitions and the node",
            .options = {{"format,o", "FORMAT", "the columns, such as \"%P %C\""},
                        {"noheader,h", nullptr, "no heading"},
                        {"long,l", nullptr, "more columns"},
                        {"partition,p", "LIST", "only these"},
                        {"all,a", nullptr, "hidden partitions too, of which there are none"},
                        {"summarize,s", nullptr, "nodes by state"},
                        {"Node,N", nullptr, "by node"}},
            .run = sinfo};
}

}  // namespace jw
