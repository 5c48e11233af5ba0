#include "topology/tasks.hpp"

#include <algorithm>
#include <map>

namespace jw {
namespace {

/// What can be given to a task: one thread, or one core.
struct Unit {
    CpuSet cpus;
    int socket;
};

std::vector<Unit> units_of(const Topology& topology, const CpuSet& free, bool whole_cores) {
    std::vector<Unit> units;
    for (const Topology::Core& core : topology.cores) {
        if (whole_cores && free.includes(core.cpus)) units.push_back({core.cpus, core.socket});
        for (const int cpu : whole_cores ? CpuSet() : core.cpus& free)
            units.push_back({CpuSet({cpu}), core.socket});
    }
    return units;
}

}  // namespace

std::vector<CpuSet> lay_out(const Topology& topology, const CpuSet& free, const TaskShape& shape) {
    std::vector<Unit> units = units_of(topology, free, shape.whole_cores);
    if (std::ssize(units) < long{shape.tasks} * shape.cpus_each) return {};
    std::vector<CpuSet> tasks;
    for (int last_socket = -1; std::ssize(tasks) < shape.tasks;) {
        std::map<int, int> room;
        for (const Unit& unit : units) ++room[unit.socket];
        std::erase_if(room, [&](const auto& socket) { return socket.second < shape.cpus_each; });
        const auto next = shape.cyclic ? room.upper_bound(last_socket) : room.end();
        if (!room.empty()) last_socket = (next == room.end() ? room.begin() : next)->first;
        const auto first =
            room.empty() ? units.begin() : std::ranges::find(units, last_socket, &Unit::socket);
        CpuSet& cpus = tasks.emplace_back();
        std::for_each_n(first, shape.cpus_each, [&](const Unit& unit) { cpus = cpus | unit.cpus; });
        units.erase(first, first + shape.cpus_each);
    }
    return tasks;
}

CpuSet whole_cores_of(const Topology& topology, const CpuSet& cpus) {
    CpuSet all;
    for (const Topology::Core& core : topology.cores) {
        if (!(core.cpus & cpus).empty()) all = all | core.cpus;
    }
    return all;
}

CpuSet whole_sockets_of(const Topology& topology, const CpuSet& cpus) {
    std::map<int, CpuSet> sockets;
    for (const Topology::Core& core : topology.cores) sockets[core.socket] = sockets[core.socket] | core.cpus;
    CpuSet all;
    for (const auto& [socket, of_socket] : sockets) {
        if (!(of_socket & cpus).empty()) all = all | of_socket;
    }
    return all;
}

}  // namespace jw
