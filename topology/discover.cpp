#include "topology/discover.hpp"

#include <hwloc.h>

#include <array>
#include <memory>

#include "agent/base/text.hpp"

namespace jw {
namespace {

using Handle = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Result<Handle> new_handle() {
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0) return errno_error("start", "hwloc");
    return Handle(raw, hwloc_topology_destroy);
}

CpuSet to_cpuset(hwloc_const_bitmap_t bitmap) {
    std::vector<int> cpus;
    for (int cpu = hwloc_bitmap_first(bitmap); cpu >= 0 && cpu < CpuSet::limit;
         cpu = hwloc_bitmap_next(bitmap, cpu)) {
        cpus.push_back(cpu);
    }
    return CpuSet(std::move(cpus));
}

std::vector<hwloc_obj_t> objects(hwloc_topology_t machine, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> found;
    for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_type(machine, type, at)) != nullptr;) {
        found.push_back(at);
    }
    return found;
}

int index_above(hwloc_topology_t machine, hwloc_obj_type_t type, hwloc_obj_t object, int otherwise) {
    const hwloc_obj* ancestor = hwloc_get_ancestor_obj_by_type(machine, type, object);
    return ancestor == nullptr ? otherwise : static_cast<int>(ancestor->logical_index);
}

void read_cores(hwloc_topology_t machine, const CpuSet& allowed, Topology& topology) {
    auto cores = objects(machine, HWLOC_OBJ_CORE);
    if (cores.empty()) cores = objects(machine, HWLOC_OBJ_PU);
    for (hwloc_obj_t core : cores) {
        const CpuSet cpus = to_cpuset(core->cpuset) & allowed;
        if (cpus.empty()) continue;
        topology.cpus = topology.cpus | cpus;
        topology.cores.push_back({.cpus = cpus,
                                  .socket = index_above(machine, HWLOC_OBJ_PACKAGE, core, 0),
                                  .numa = std::max(hwloc_bitmap_first(core->nodeset), 0),
                                  .l3 = index_above(machine, HWLOC_OBJ_L3CACHE, core, -1)});
    }
}

Result<Topology> describe(hwloc_topology_t machine, const CpuSet& allowed) {
    Topology topology;
    read_cores(machine, allowed, topology);
    if (topology.cores.empty()) return fail("hwloc finds no CPU that can be used");
    for (hwloc_obj_t node : objects(machine, HWLOC_OBJ_NUMANODE)) {
        const Bytes memory{node->attr->numanode.local_memory};
        topology.numa_nodes.push_back({static_cast<int>(node->os_index), memory});
        topology.memory += memory;
    }
    constexpr std::array levels{std::pair{HWLOC_OBJ_L1CACHE, "L1d"}, std::pair{HWLOC_OBJ_L2CACHE, "L2"},
                                std::pair{HWLOC_OBJ_L3CACHE, "L3"}};
    for (const auto& [type, name] : levels) {
        const auto caches = objects(machine, type);
        if (caches.empty()) continue;
        topology.caches.push_back(
            {name, Bytes{caches.front()->attr->cache.size}, static_cast<int>(caches.size())});
    }
    for (hwloc_obj_t package : objects(machine, HWLOC_OBJ_PACKAGE)) {
        const char* model = hwloc_obj_get_info_by_name(package, "CPUModel");
        if (model != nullptr) topology.cpu_model = printable(trim(model));
    }
    return topology;
}

}  // namespace

Result<Topology> discover_topology() {
    const Handle machine = JW_TRY(new_handle());
    if (hwloc_topology_load(machine.get()) != 0) return errno_error("map", "this machine with hwloc");
    if (hwloc_topology_is_thissystem(machine.get()) == 0) {
        return fail("hwloc describes another machine").with_hint("unset HWLOC_XMLFILE and HWLOC_SYNTHETIC");
    }
    const Bitmap bound(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    if (hwloc_get_cpubind(machine.get(), bound.get(), HWLOC_CPUBIND_THREAD) != 0) {
        return errno_error("read", "this process's CPU affinity");
    }
    return describe(machine.get(), to_cpuset(bound.get()));
}

Result<Topology> discover_whole_machine() {
    const Handle machine = JW_TRY(new_handle());
    hwloc_topology_set_flags(machine.get(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(machine.get()) != 0) return errno_error("map", "this machine with hwloc");
    return describe(machine.get(), to_cpuset(hwloc_topology_get_topology_cpuset(machine.get())));
}

Result<Topology> load_topology(const std::string& description) {
    const Handle machine = JW_TRY(new_handle());
    const bool is_file = description.find('/') != std::string::npos || description.ends_with(".xml");
    const int refused = is_file ? hwloc_topology_set_xml(machine.get(), description.c_str())
                                : hwloc_topology_set_synthetic(machine.get(), description.c_str());
    if (refused != 0 || hwloc_topology_load(machine.get()) != 0) {
        return fail("cannot load the topology {}", quote(description))
            .with_hint(
                "give an XML file from `lstopo node.xml`, or a description like \"pack:2 core:8 pu:2\"");
    }
    return describe(machine.get(), to_cpuset(hwloc_topology_get_allowed_cpuset(machine.get())));
}

}  // namespace jw
