#include "topology/discover.hpp"

#include <hwloc.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <span>

#include "agent/base/names.hpp"
#include "agent/base/text.hpp"

namespace jw {
namespace {

using Handle = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Result<Handle> new_handle() {
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0) return errno_error("start", "hwloc");
    hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    // hwloc finds PCI devices in sysfs without these plugins, which open X displays, start GPU runtimes or
    // leak.
    for (const char* plugin : {"pci", "gl", "opencl", "cuda", "levelzero"})
        hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, plugin);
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

/// hwloc lists the kinds from the slowest up. Cores that differ only in their turbo frequency are of one
/// kind.
int kind_of(hwloc_topology_t machine, hwloc_obj_t core) {
    const auto type_of = [&](int kind) -> std::string {
        unsigned count = 0;
        hwloc_info_s* infos = nullptr;
        if (kind < 0 || hwloc_cpukinds_get_info(machine, static_cast<unsigned>(kind), nullptr, nullptr,
                                                &count, &infos, 0) != 0)
            return {};
        for (const hwloc_info_s& info : std::span(infos, count)) {
            if (std::string_view(info.name) == "CoreType") return info.value;
        }
        return std::to_string(kind);
    };
    const std::string own = type_of(hwloc_cpukinds_get_by_cpuset(machine, core->cpuset, 0));
    const int kinds = hwloc_cpukinds_get_nr(machine, 0);
    for (int kind = kinds - 1; kind >= 0; --kind) {
        if (type_of(kind) == own) return kinds - 1 - kind;
    }
    return 0;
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
                                  .l3 = index_above(machine, HWLOC_OBJ_L3CACHE, core, -1),
                                  .kind = kind_of(machine, core)});
    }
}

/// "Tesla V100-SXM2-16GB" is a v100, and "GeForce RTX 2080 Ti" an rtx2080ti, as users spell them.
std::string short_model(std::string_view name) {
    std::string model;
    for (const std::string_view word : split(name.substr(0, name.find('-')), " \t")) {
        if (contains(std::array{"NVIDIA", "Tesla", "GeForce", "Quadro", "AMD", "Instinct", "Radeon", "PCIe"},
                     word) ||
            word.ends_with("GB"))
            continue;
        std::ranges::copy_if(lower_case(word), std::back_inserter(model),
                             [](unsigned char c) { return std::isalnum(c) != 0; });
    }
    return model;
}

/// Asks the driver. A card that has none cannot be used, and gets no file.
void find_gpu_file(const std::string& address, Topology::Gpu& gpu) {
    std::ifstream nvidia("/proc/driver/nvidia/gpus/" + address + "/information");
    for (std::string line; std::getline(nvidia, line);) {
        const std::string_view value = trim(std::string_view(line).substr(line.find(':') + 1));
        if (line.starts_with("Model:")) gpu.model = short_model(value);
        if (line.starts_with("Device Minor:")) gpu.file = fmt::format("/dev/nvidia{}", value);
    }
    std::error_code ignored;
    if (!std::filesystem::exists("/sys/bus/pci/drivers/amdgpu/" + address, ignored)) return;
    for (const auto& node :
         std::filesystem::directory_iterator("/sys/bus/pci/devices/" + address + "/drm", ignored)) {
        if (node.path().filename().string().starts_with("renderD"))
            gpu.file = "/dev/dri" / node.path().filename();
    }
}

void read_gpus(hwloc_topology_t machine, Topology& topology) {
    constexpr std::array<unsigned short, 2> vendors{0x10de, 0x1002};               // NVIDIA, AMD
    constexpr std::array<unsigned short, 4> classes{0x300, 0x302, 0x380, 0x1200};  // display, 3D, accelerator
    std::map<std::string, Topology::Gpu> by_address;
    for (hwloc_obj_t card : objects(machine, HWLOC_OBJ_PCI_DEVICE)) {
        const auto& pci = card->attr->pcidev;
        if (!contains(vendors, pci.vendor_id) || !contains(classes, pci.class_id)) continue;
        Topology::Gpu gpu{.cpus = to_cpuset(hwloc_get_non_io_ancestor_obj(machine, card)->cpuset)};
        for (hwloc_obj_t device = card->io_first_child; device != nullptr; device = device->next_sibling) {
            if (const char* model = hwloc_obj_get_info_by_name(device, "GPUModel"))
                gpu.model = short_model(model);
        }
        const std::string address =
            fmt::format("{:04x}:{:02x}:{:02x}.{:x}", +pci.domain, pci.bus, pci.dev, pci.func);
        const bool real = hwloc_topology_is_thissystem(machine) != 0;
        if (real) find_gpu_file(address, gpu);
        if (!real || !gpu.file.empty()) by_address[address] = std::move(gpu);
    }
    for (auto& [address, gpu] : by_address) topology.gpus.push_back(std::move(gpu));
}

Result<Topology> describe(hwloc_topology_t machine, const CpuSet& allowed) {
    Topology topology;
    read_cores(machine, allowed, topology);
    if (topology.cores.empty()) return fail("hwloc finds no CPU that can be used");
    for (hwloc_obj_t node : objects(machine, HWLOC_OBJ_NUMANODE)) {
        if (node->subtype != nullptr && std::string_view(node->subtype) == "GPUMemory") continue;
        const Bytes memory{node->attr->numanode.local_memory};
        topology.numa_nodes.push_back({static_cast<int>(node->os_index), memory});
        topology.memory += memory;
    }
    read_gpus(machine, topology);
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
