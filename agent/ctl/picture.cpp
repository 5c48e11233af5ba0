#include "agent/ctl/picture.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "agent/base/text.hpp"
#include "agent/ctl/table.hpp"

namespace jw {
namespace {

using Cores = std::span<const Topology::Core>;

std::string summary(const Topology& topology) {
    std::vector<int> sockets;
    for (const Topology::Core& core : topology.cores) {
        if (!contains(sockets, core.socket)) sockets.push_back(core.socket);
    }
    std::string text = topology.cpu_model.empty() ? "" : topology.cpu_model + "\n";
    text += fmt::format("{}, {}, {}, {}, {}\n", count_of(std::ssize(sockets), "socket"),
                        count_of(std::ssize(topology.numa_nodes), "NUMA node"),
                        count_of(std::ssize(topology.cores), "core"), count_of(topology.cpus.size(), "CPU"),
                        format_size(topology.memory));
    std::vector<std::string> caches;
    caches.reserve(topology.caches.size());
    for (const auto& cache : topology.caches)
        caches.push_back(fmt::format("{} {} x {}", cache.name, cache.count, format_size(cache.size)));
    return caches.empty() ? text : text + "Caches: " + join(caches, ", ") + "\n";
}

std::string heading(const Topology& topology, const Topology::Core& core) {
    const auto node = std::ranges::find(topology.numa_nodes, core.numa, &Topology::NumaNode::id);
    return fmt::format("\nSocket {}, NUMA node {}{}{}\n", core.socket, core.numa,
                       node == topology.numa_nodes.end() ? "" : " (" + format_size(node->memory) + ")",
                       core.l3 < 0 ? "" : fmt::format(", L3 cache {}", core.l3));
}

std::string draw_row(Cores cores, const std::vector<JobSummary>& running, std::size_t width) {
    std::string numbers = "  CPUs ";
    std::string holders = "  job  ";
    for (const Topology::Core& core : cores) {
        const JobSummary* holder = holder_of(core.cpus, running);
        numbers += fmt::format(" {:^{}} ", core.cpus.str(), width);
        holders += fmt::format("[{:^{}}]", holder == nullptr ? "." : holder->id, width);
    }
    return numbers.substr(0, numbers.find_last_not_of(' ') + 1) + "\n" + holders + "\n";
}

}  // namespace

std::string draw_topology(const Topology& topology, const std::vector<JobSummary>& running) {
    std::size_t width = 3;
    for (const Topology::Core& core : topology.cores) width = std::max(width, core.cpus.str().size());
    for (const JobSummary& job : running) width = std::max(width, job.id.size());
    const std::size_t in_row = std::max<std::size_t>(std::bit_floor(72 / (width + 2)), 1);

    std::string text = summary(topology);
    for (auto first = topology.cores.begin(); first != topology.cores.end();) {
        const auto last = std::find_if(first, topology.cores.end(), [&](const Topology::Core& core) {
            return core.socket != first->socket || core.numa != first->numa || core.l3 != first->l3;
        });
        text += heading(topology, *first);
        for (Cores rest(first, last); !rest.empty(); rest = rest.subspan(std::min(in_row, rest.size()))) {
            text += draw_row(rest.first(std::min(in_row, rest.size())), running, width);
        }
        first = last;
    }
    std::vector<std::vector<std::string>> rows;
    rows.reserve(running.size());
    for (const JobSummary& job : running)
        rows.push_back({job.id, job.user, job.cpuset.str(), job.name.value_or("")});
    return rows.empty() ? text : text + "\n" + format_table({"JOB", "USER", "CPUS", "NAME"}, rows);
}

}  // namespace jw
