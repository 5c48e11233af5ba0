#include "agent/config/scheduler.hpp"

#include <algorithm>

#include "agent/base/indices.hpp"

namespace jw {
namespace {

constexpr int many = 1'000'000;
constexpr Duration longest = 3650 * 24h;

template <typename T, typename... Bounds>
void read_optional(Section& section, const std::string& key, std::optional<T>& value, Bounds... bounds) {
    if (T read{}; section.read(key, read, bounds...)) value = read;
}

void read_memory(Section& section, const std::string& key, std::optional<Bytes>& value) {
    read_optional(section, key, value);
    if (value && *value < mib(1)) section.refuse(key, fail("must be at least 1M"));
}

void read_cpus(Section& section, const std::string& key, CpuSet& cpus) {
    std::string list;
    if (!section.read(key, list)) return;
    const auto parsed = CpuSet::parse(list);
    if (parsed) cpus = *parsed;
    if (!parsed) section.refuse(key, parsed.error());
}

void read_caps(Section section, Caps& caps) {
    read_optional(section, "running_jobs", caps.running_jobs, 1, many);
    read_optional(section, "submitted_jobs", caps.submitted_jobs, 1, many);
    read_optional(section, "cpus", caps.cpus, 1, many);
    read_memory(section, "memory", caps.memory);
    section.finish();
}

void read_limits(Section& section, Limits& limits) {
    read_optional(section, "default_time", limits.default_time, 1s, longest);
    read_optional(section, "max_time", limits.max_time, 1s, longest);
    read_optional(section, "default_cpus", limits.default_cpus, 1, many);
    read_optional(section, "max_cpus", limits.max_cpus, 1, many);
    read_memory(section, "default_memory", limits.default_memory);
    read_memory(section, "max_memory", limits.max_memory);
    read_memory(section, "default_memory_per_cpu", limits.default_memory_per_cpu);
    read_memory(section, "max_memory_per_cpu", limits.max_memory_per_cpu);
    section.read("interactive", limits.interactive);
    section.read("exclusive", limits.exclusive);
    read_caps(section.table("per_user"), limits.per_user);
    read_caps(section.table("per_group"), limits.per_group);
    read_caps(section.table("total"), limits.total);

    const auto in_order = [&](const std::string& what, const auto& fallback, const auto& most) {
        if (most && fallback > most) section.refuse("default_" + what, fail("is above max_{}", what));
    };
    in_order("time", limits.default_time, limits.max_time);
    in_order("cpus", limits.default_cpus, limits.max_cpus);
    in_order("memory", limits.default_memory, limits.max_memory);
    in_order("memory_per_cpu", limits.default_memory_per_cpu, limits.max_memory_per_cpu);
    if (limits.default_memory && limits.default_memory_per_cpu)
        section.refuse("default_memory", fail("and default_memory_per_cpu exclude each other"));
}

void read_members(Section& section, Members& members) {
    section.read("users", members.users);
    section.read("groups", members.groups);
}

/// Each table in `section`, by `read(table, item)`.
template <typename T>
std::vector<T> read_named(Section section, bool has_default, const auto& read) {
    std::vector<T> all;
    int defaults = 0;
    for (const std::string& name : section.keys()) {
        Section table = section.table(name);
        if (!is_plain_name(name)) table.refuse("", fail("a name is made of letters, digits, - and _"));
        T item{.name = name};
        bool is_default = false;
        if (has_default) table.read("default", is_default);
        read(table, item);
        table.finish();
        defaults += is_default ? 1 : 0;
        all.insert(is_default ? all.begin() : all.end(), std::move(item));
    }
    if (has_default && all.size() > 1 && defaults != 1)
        section.refuse("", fail("exactly one must have default = true"));
    return all;
}

void read_partition(Section& section, Partition& partition, const SchedulerSettings& settings) {
    read_limits(section, partition.limits);
    read_members(section, partition.access);
    section.read("qos", partition.qos);
    section.read("order", partition.order);
    section.read("tier", partition.tier, -many, many);
    section.read("backfill", partition.backfill);
    read_optional(section, "max_reservation", partition.max_reservation, 1s, longest);
    section.read("guaranteed_cpus", partition.guaranteed_cpus, 1, many);
    if (section.read("workgroup", partition.workgroup))
        partition.access.groups.push_back(partition.workgroup);
    for (const std::string& qos : partition.qos) {
        if (named(settings.qos, qos) == nullptr)
            section.refuse("qos", fail("there is no [qos.{}]", printable(qos)));
    }
}

void read_qos(Section& section, Qos& qos) {
    read_limits(section, qos.limits);
    read_members(section, qos.access);
    section.read("priority", qos.priority, 0, 1);
}

void read_accounts(Section section, std::vector<Account>& accounts) {
    accounts = read_named<Account>(section, false, [](Section& table, Account& account) {
        table.read("parent", account.parent);
        table.read("shares", account.shares, 1, many);
        read_members(table, account.members);
    });
    for (const Account& account : accounts) {
        const Account* above = &account;
        for (std::size_t steps = 0; above != nullptr && !above->parent.empty() && steps <= accounts.size();
             ++steps)
            above = named(accounts, above->parent);
        if (above == nullptr || !above->parent.empty())
            section.table(account.name)
                .refuse("parent", fail("{}", above == nullptr ? "leads to an account that does not exist"
                                                              : "leads in a circle"));
    }
}

void read_resource(Section& section, Resource& resource) {
    int count = 0;
    Bytes size;
    resource.is_size = section.read("size", size);
    if (section.read("count", count, 1, std::numeric_limits<int>::max()) == resource.is_size)
        section.refuse("", fail("needs either count or size"));
    resource.total = resource.is_size ? static_cast<std::int64_t>(size.count >> 20U) : count;
}

void read_devices(Section section, SchedulerSettings& settings) {
    Device device;
    std::vector<std::string> files;
    int count = 1;
    section.read("name", device.name);
    section.read("type", device.type);
    section.read("files", files);
    read_cpus(section, "cpus", device.cpus);
    if (section.read("count", count, 1, 1000) && !files.empty())
        section.refuse("count", fail("and files exclude each other"));
    section.finish();
    if (!is_plain_name(device.name)) section.refuse("name", fail("must be a plain word, such as \"gpu\""));
    if (named(settings.resources, device.name) != nullptr)
        section.refuse("name", fail("is that of a resource too"));
    device.type = lower_case(printable(device.type));
    const bool has_files = !files.empty();
    if (!has_files) files.resize(static_cast<std::size_t>(std::clamp(count, 1, 1000)));
    for (const std::string& file : files) {
        if (has_files &&
            (!file.starts_with('/') || std::ranges::count(settings.devices, file, &Device::file) > 0))
            section.refuse("files", fail("{} is not an absolute path, or is listed twice", quote(file)));
        device.file = file;
        device.index = static_cast<int>(std::ranges::count(settings.devices, device.name, &Device::name));
        settings.devices.push_back(device);
    }
}

void read_priority(Section section, PriorityWeights& weights) {
    section.read("fair_share", weights.fair_share, 0, many);
    section.read("age", weights.age, 0, many);
    section.read("size", weights.size, 0, many);
    section.read("qos", weights.qos, 0, many);
    section.read("half_life", weights.half_life, 1s, longest);
    read_optional(section, "max_age", weights.max_age, 1s, longest);
    section.finish();
}

void read_general(Section section, SchedulerSettings& settings) {
    section.read("enabled", settings.enabled);
    section.read("bind", settings.bind);
    section.read("preset_threads", settings.preset_threads);
    if (section.read("topology", settings.topology) && settings.bind)
        section.refuse("topology",
                       fail("needs bind = false, since jobs cannot be bound to another machine's CPUs"));
    section.read("allocate", settings.allocate);
    read_cpus(section, "system_cpus", settings.system_cpus);
    section.read("find_gpus", settings.find_gpus);
    section.read_path("tmp_dir", settings.tmp_dir);
    section.read("max_jobs", settings.max_jobs, 1, many);
    section.read("max_array_size", settings.max_array_size, 1, static_cast<int>(Indices::most));
    section.read("reservation_depth", settings.reservation_depth, 1, 1000);
    section.read("backfill_order", settings.backfill_order);
    read_limits(section, settings.limits);
    section.finish();
}

}  // namespace

void read_scheduler(Section& root, SchedulerSettings& settings) {
    read_general(root.table("scheduler"), settings);
    read_priority(root.table("priority"), settings.priority);
    settings.qos = read_named<Qos>(root.table("qos"), true, read_qos);
    auto partitions = read_named<Partition>(
        root.table("partition"), true,
        [&](Section& table, Partition& partition) { read_partition(table, partition, settings); });
    if (!partitions.empty()) settings.partitions = std::move(partitions);
    read_accounts(root.table("account"), settings.accounts);
    settings.resources = read_named<Resource>(root.table("resource"), false, read_resource);
    for (const Section& devices : root.tables("device")) read_devices(devices, settings);
}

}  // namespace jw
