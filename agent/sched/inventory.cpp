#include "agent/sched/inventory.hpp"

#include <algorithm>

#include <tuple>
#include "agent/base/text.hpp"
#include "topology/placement.hpp"

namespace jw {
namespace {

std::int64_t bytes_of(std::optional<Bytes> size) {
    return static_cast<std::int64_t>(size.value_or(Bytes{}).count);
}

std::string spell(const ResourceStatus& what, std::int64_t count) {
    const auto amount = static_cast<std::uint64_t>(count);
    if (what.kind == "bytes") return format_size({amount});
    return what.kind == "size" ? format_size(mib(amount)) : std::to_string(count);
}

std::string spell_with_name(const ResourceStatus& what, std::int64_t count) {
    if (what.kind == "cpus") return count_of(count, "CPU");
    return fmt::format("{} of {}", spell(what, count), what.name);
}

bool matches(const Device& device, const Amount& amount) {
    return device.name == amount.name && (amount.type.empty() || device.type == amount.type);
}

}  // namespace

Inventory::Inventory(Topology topology, const SchedulerSettings& settings)
    : topology_(std::move(topology)),
      grain_(settings.allocate),
      devices_(settings.devices),
      free_cpus_(topology_.cpus) {
    for (const Topology::Core& core : topology_.cores)
        widest_core_ = std::max(widest_core_, core.cpus.size());
    if (settings.find_gpus && named(devices_, "gpu") == nullptr) {
        int index = 0;
        for (const Topology::Gpu& gpu : topology_.gpus)
            devices_.push_back({"gpu", gpu.model, index++, gpu.file, gpu.cpus});
    }
    counted_ = {{"CPUs", "cpus", topology_.cpus.size()}, {"memory", "bytes", bytes_of(topology_.memory)}};
    for (const Resource& resource : settings.resources)
        counted_.push_back({resource.name, resource.is_size ? "size" : "count", resource.total});
    for (const Device& device : devices_) {
        for (const std::string& name : std::set{device.name, Amount{device.name, device.type}.label()}) {
            if (!position_of(name)) counted_.push_back({name, "device"});
            ++counted_[position_of(name).value_or(0)].total;
        }
    }
}

std::vector<ResourceStatus> Inventory::resources() const {
    return {counted_.begin() + memory + 1, counted_.end()};
}

std::optional<std::size_t> Inventory::position_of(const std::string& name) const {
    const auto found =
        std::ranges::find(counted_.begin() + memory + 1, counted_.end(), name, &ResourceStatus::name);
    return found == counted_.end() ? std::nullopt
                                   : std::optional(static_cast<std::size_t>(found - counted_.begin()));
}

Result<Amounts> Inventory::need(const Request& request, int cpu_count) const {
    Amounts need(counted_.size());
    need[cpus] = cpu_count;
    need[memory] = bytes_of(std::min(request.memory_for(cpu_count).value_or(Bytes{}), Bytes{1ULL << 62U}));
    for (const Amount& amount : request.resources) {
        for (const std::string& name : std::set{amount.name, amount.label()}) {
            const auto position = position_of(name);
            if (!position) {
                return fail("this node has no {}", quote(name))
                    .with_hint(resources().empty() ? "" : "it has " + join(names_in(resources()), ", "));
            }
            need[*position] += amount.count;
        }
    }
    for (std::size_t i = 0; i < need.size(); ++i) {
        if (need[i] <= counted_[i].total) continue;
        return fail("the job asks for {}, but this node has {}", spell_with_name(counted_[i], need[i]),
                    spell(counted_[i], counted_[i].total));
    }
    return need;
}

int Inventory::rounded_up(int cpu_count) const {
    if (grain_ == Grain::threads) return cpu_count;
    const bool uniform = std::ssize(topology_.cores) * widest_core_ == topology_.cpus.size();
    const int more = uniform ? (widest_core_ - cpu_count % widest_core_) % widest_core_ : widest_core_ - 1;
    return std::min(cpu_count + more, topology_.cpus.size());
}

Amounts Inventory::rounded_up(Amounts need) const {
    need[cpus] = rounded_up(static_cast<int>(need[cpus]));
    return need;
}

Amounts Inventory::free() const {
    Amounts free;
    free.reserve(counted_.size());
    for (const ResourceStatus& what : counted_) free.push_back(what.total - what.used);
    free[cpus] = (free_cpus_ - offline_).size();
    return free;
}

std::string Inventory::shortage(const Amounts& need) const {
    const Amounts left = free();
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < need.size(); ++i) {
        if (need[i] > 0 && need[i] > left[i]) {
            parts.push_back(fmt::format("{} ({} free)", spell_with_name(counted_[i], need[i]),
                                        spell(counted_[i], std::max<std::int64_t>(left[i], 0))));
        }
    }
    return join(parts, " and ");
}

Amounts Inventory::returned(const Holding& holding) const {
    Amounts amounts = holding.amounts;
    if (!offline_.empty()) amounts[cpus] = ((holding.cpuset & topology_.cpus) - offline_).size();
    return amounts;
}

/// Those of a named type first, so that a request for any type does not take them.
std::vector<const Device*> Inventory::pick_devices(const Request& request, int cpu_count) const {
    std::vector<Amount> wanted = request.resources;
    std::ranges::stable_partition(wanted, [](const Amount& amount) { return !amount.type.empty(); });
    std::vector<const Device*> picked;
    for (const Amount& amount : wanted) {
        std::vector<const Device*> idle;
        for (const Device& device : devices_) {
            if (matches(device, amount) && !taken_devices_.contains(device.id()) &&
                !contains(picked, &device))
                idle.push_back(&device);
        }
        // The best are side by side, with enough free CPUs near them, and leave the larger groups whole.
        const std::vector<const Device*> all = idle;
        std::ranges::stable_sort(idle, {}, [&](const Device* device) {
            const auto beside = std::ranges::count(all, device->cpus, &Device::cpus);
            const bool cramped =
                !device->cpus.empty() && (device->cpus & (free_cpus_ - offline_)).size() < cpu_count;
            return std::make_tuple(beside < amount.count, cramped, beside < amount.count ? -beside : beside,
                                   device->cpus.str());
        });
        picked.insert(picked.end(), idle.begin(), idle.begin() + std::min(std::ssize(idle), amount.count));
    }
    std::ranges::sort(picked);
    return picked;
}

std::optional<Holding> Inventory::pick(const Request& request, int cpu_count) const {
    const auto least = need(request, cpu_count);
    if (!least || !fits(*least, free())) return std::nullopt;
    const std::vector<const Device*> devices = pick_devices(request, cpu_count);
    Shape shape{cpu_count, grain_ == Grain::cores, request.spread,
                request.tasks > 1 ? std::max(cpu_count / request.tasks, 1) : 1};
    for (const Device* device : devices) shape.near = shape.near | device->cpus;
    auto cpuset = place(topology_, free_cpus_ - offline_, shape);
    if (!cpuset) return std::nullopt;
    return holding(request, *std::move(cpuset), request.memory_for(cpu_count), devices);
}

Holding Inventory::holding_of(const Job& running) const {
    std::vector<const Device*> devices;
    for (const Device& device : devices_) {
        if (contains(running.allocation.devices, device.id())) devices.push_back(&device);
    }
    return holding(running.request, running.allocation.cpuset & topology_.cpus, running.allocation.memory,
                   devices);
}

Holding Inventory::holding(const Request& request, CpuSet cpuset, std::optional<Bytes> size,
                           const std::vector<const Device*>& devices) const {
    Holding held{.amounts = Amounts(counted_.size())};
    held.amounts[cpus] = cpuset.size();
    held.amounts[memory] = bytes_of(size);
    held.cpuset = std::move(cpuset);
    for (const Amount& amount : request.resources) {
        const auto position = position_of(amount.name);
        if (position && counted_[*position].kind != "device") held.amounts[*position] += amount.count;
    }
    for (const Device* device : devices) {
        held.devices.push_back(device->id());
        for (const std::string& name : std::set{device->name, Amount{device->name, device->type}.label()})
            ++held.amounts[position_of(name).value_or(0)];
    }
    return held;
}

void Inventory::take(const Holding& holding) {
    free_cpus_ = free_cpus_ - holding.cpuset;
    taken_devices_.insert(holding.devices.begin(), holding.devices.end());
    for (std::size_t i = 0; i < counted_.size(); ++i) counted_[i].used += holding.amounts[i];
}

void Inventory::give_back(const Holding& holding) {
    free_cpus_ = free_cpus_ | holding.cpuset;
    for (const std::string& device : holding.devices) taken_devices_.erase(device);
    for (std::size_t i = 0; i < counted_.size(); ++i) counted_[i].used -= holding.amounts[i];
}

void Inventory::set_online(const CpuSet& online) {
    offline_ = topology_.cpus - online;
    if (grain_ == Grain::cores && !offline_.empty())
        offline_ = topology_.cpus - without(topology_, offline_).cpus;
}

}  // namespace jw
