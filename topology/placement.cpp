#include "topology/placement.hpp"

#include <algorithm>
#include <map>

namespace jw {
namespace {

/// The free cores of one socket.
struct Hole {
    std::vector<const Topology::Core*> cores;
    int cpus = 0;
};

std::vector<Hole> find_holes(const Topology& topology, const CpuSet& free) {
    std::map<int, Hole> by_socket;
    for (const Topology::Core& core : topology.cores) {
        if (!free.includes(core.cpus)) continue;
        by_socket[core.socket].cores.push_back(&core);
        by_socket[core.socket].cpus += core.cpus.size();
    }
    std::vector<Hole> holes;
    holes.reserve(by_socket.size());
    for (auto& [socket, hole] : by_socket) holes.push_back(std::move(hole));
    std::ranges::stable_sort(holes, {}, &Hole::cpus);
    return holes;
}

}  // namespace

std::optional<CpuSet> place(const Topology& topology, const CpuSet& free, int cpus) {
    std::vector<Hole> holes = find_holes(topology, free);
    CpuSet granted;
    while (granted.size() < cpus) {
        if (holes.empty()) return std::nullopt;
        // The smallest hole that takes the rest, or else the first of the largest.
        const int wanted = std::min(cpus - granted.size(), holes.back().cpus);
        const auto hole = std::ranges::lower_bound(holes, wanted, {}, &Hole::cpus);
        for (const Topology::Core* core : hole->cores) {
            if (granted.size() < cpus) granted = granted | core->cpus;
        }
        holes.erase(hole);
    }
    return granted;
}

}  // namespace jw
