#include "topology/placement.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "agent/base/names.hpp"

namespace jw {
namespace {

using Core = Topology::Core;

/// What is free of one core.
struct Slot {
    const Core* core;
    int cpus;
};
using Slots = std::vector<Slot>;
using Level = int Core::*;

int room(const Slots& slots) {
    int cpus = 0;
    for (const Slot& slot : slots) cpus += slot.cpus;
    return cpus;
}

Slots filtered(Slots slots, const auto& keep) {
    std::erase_if(slots, [&](const Slot& slot) { return !keep(*slot.core); });
    return slots;
}

std::map<int, int> room_by(const Slots& slots, Level level) {
    std::map<int, int> rooms;
    for (const Slot& slot : slots) rooms[slot.core->*level] += slot.cpus;
    return rooms;
}

/// From the smallest domain up. A NUMA node may hold several caches, or a cache several NUMA nodes.
std::array<Level, 3> levels_of(const Topology& topology) {
    const auto domains = [&](Level level) {
        std::set<int> ids;
        for (const Core& core : topology.cores) ids.insert(core.*level);
        return std::pair{ids.size(), level};
    };
    std::array counted{domains(&Core::l3), domains(&Core::numa), domains(&Core::socket)};
    std::ranges::stable_sort(counted, [](const auto& a, const auto& b) { return a.first > b.first; });
    return {counted[0].second, counted[1].second, counted[2].second};
}

class Picker {
public:
    Picker(const Topology& topology, const CpuSet& free, const Shape& shape)
        : levels_(levels_of(topology)), free_(free), shape_(shape) {}

    [[nodiscard]] CpuSet picked() const { return CpuSet(picked_); }

    /// `slots` must have the room.
    void take_compact(Slots slots, int cpus) {
        while (cpus > 0) {
            // Narrow down to the smallest domain that has the room. Its largest part goes whole, and the rest
            // is placed in turn.
            std::size_t level = 0;
            for (; level < levels_.size() && !narrow(slots, level, cpus); ++level) continue;
            if (level == 0) {
                take_in_order(slots, cpus);
                return;
            }
            const Level below = levels_.at(level - 1);
            const auto rooms = room_by(slots, below);
            const auto part = *std::ranges::max_element(rooms, {}, &std::pair<const int, int>::second);
            const int id = part.first;
            const int largest = part.second;
            const int whole_tasks = largest - largest % shape_.per_task;
            const bool can_round = whole_tasks > 0 && room(slots) - largest >= cpus - whole_tasks;
            cpus -= take_in_order(filtered(slots, [&](const Core& core) { return core.*below == id; }),
                                  can_round && below == &Core::socket ? whole_tasks : largest);
            slots = filtered(slots, [&](const Core& core) { return core.*below != id; });
        }
    }

    void take_spread(const Slots& slots, int cpus) {
        std::map<std::pair<int, int>, Slots> domains;
        for (const Slot& slot : slots) domains[{slot.core->socket, slot.core->numa}].push_back(slot);
        // In each round the sockets take turns, so that two cores do not go to two NUMA nodes of one socket.
        std::map<int, int> seen;
        std::multimap<std::pair<std::size_t, int>, Slot> turns;
        for (const auto& [where, domain] : domains) {
            const int nth = seen[where.first]++;
            for (std::size_t round = 0; round < domain.size(); ++round)
                turns.emplace(std::pair{round, nth}, domain[round]);
        }
        for (const auto& [turn, slot] : turns) cpus -= take_in_order({slot}, cpus);
    }

    /// Returns how many it took. Half-used cores go first to an odd request, which leaves the others whole.
    int take_in_order(Slots slots, int cpus) {
        std::ranges::stable_partition(slots, [&](const Slot& slot) {
            return (slot.cpus < slot.core->cpus.size()) == (cpus % slot.core->cpus.size() != 0);
        });
        int taken = 0;
        for (const Slot& slot : slots) {
            if (taken >= cpus) break;
            for (const int cpu : slot.core->cpus& free_) {
                if (taken >= cpus && !shape_.whole_cores) break;
                picked_.push_back(cpu);
                ++taken;
            }
        }
        return taken;
    }

private:
    /// To the fullest domain of `level` that has the room; between equals, to that in the fuller
    /// surroundings.
    bool narrow(Slots& slots, std::size_t level, int cpus) const {
        std::array<std::map<int, int>, 3> rooms;
        for (std::size_t i = level; i < levels_.size(); ++i) rooms.at(i) = room_by(slots, levels_.at(i));
        std::optional<std::pair<std::array<int, 3>, int>> best;
        for (const Slot& slot : slots) {
            std::array<int, 3> around{};
            for (std::size_t i = level; i < levels_.size(); ++i)
                around.at(i) = rooms.at(i).at(slot.core->*levels_.at(i));
            if (around.at(level) >= cpus && (!best || around < best->first))
                best = {around, slot.core->*levels_.at(level)};
        }
        if (best)
            slots =
                filtered(slots, [&](const Core& core) { return core.*levels_.at(level) == best->second; });
        return best.has_value();
    }

    std::array<Level, 3> levels_;
    const CpuSet& free_;
    const Shape& shape_;
    std::vector<int> picked_;
};

}  // namespace

std::optional<CpuSet> place(const Topology& topology, const CpuSet& free, const Shape& shape) {
    Slots slots;
    for (const Core& core : topology.cores) {
        const auto cpus =
            static_cast<int>(std::ranges::count_if(core.cpus, [&](int cpu) { return free.contains(cpu); }));
        if (shape.whole_cores ? cpus == core.cpus.size() : cpus > 0) slots.push_back({&core, cpus});
    }
    if (room(slots) < shape.cpus) return std::nullopt;

    Picker picker(topology, free, shape);
    int cpus = shape.cpus;
    const auto is_near = [&](const Core& core) { return shape.near.contains(*core.cpus.begin()); };
    if (const Slots near = filtered(slots, is_near); room(near) >= cpus) {
        slots = near;
    } else if (!near.empty()) {
        cpus -= picker.take_in_order(near, cpus);
        slots = filtered(slots, [&](const Core& core) { return !is_near(core); });
    }
    for (const auto& [kind, cpus_of_kind] : room_by(slots, &Core::kind)) {
        if (cpus_of_kind < cpus) continue;
        slots = filtered(slots, [wanted = kind](const Core& core) { return core.kind == wanted; });
        break;
    }
    shape.spread ? picker.take_spread(slots, cpus) : picker.take_compact(slots, cpus);
    return picker.picked();
}

std::vector<int> numa_nodes_of(const Topology& topology, const CpuSet& cpus) {
    std::vector<int> nodes;
    for (const Core& core : topology.cores) {
        if (!(core.cpus & cpus).empty() && !contains(nodes, core.numa)) nodes.push_back(core.numa);
    }
    return nodes;
}

Topology without(Topology topology, const CpuSet& cpus) {
    std::erase_if(topology.cores, [&](const Core& core) {
        const bool set_aside = !(core.cpus & cpus).empty();
        if (set_aside) topology.cpus = topology.cpus - core.cpus;
        return set_aside;
    });
    return topology;
}

}  // namespace jw
