#pragma once

#include <optional>
#include <set>

#include "agent/model/job.hpp"
#include "agent/model/scheduling.hpp"
#include "agent/model/standing.hpp"
#include "agent/sched/calendar.hpp"
#include "topology/topology.hpp"

namespace jw {

/// The very CPUs and devices that a job has, and all that it has as numbers.
struct Holding {
    CpuSet cpuset{};
    std::vector<std::string> devices{};
    Amounts amounts{};
};

/// Matches requests to the node's hardware and to what else it counts. It knows nothing of order or time.
class Inventory {
public:
    enum Position : std::size_t { cpus, memory };  // in Amounts; the site's own follow

    /// `topology` is what jobs may have. Its GPUs count unless the settings list some.
    Inventory(Topology topology, const SchedulerSettings& settings);

    [[nodiscard]] const Topology& topology() const { return topology_; }
    [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
    [[nodiscard]] const CpuSet& free_cpus() const { return free_cpus_; }
    [[nodiscard]] Bytes free_memory() const {
        return topology_.memory - Bytes{static_cast<std::uint64_t>(counted_[memory].used)};
    }
    [[nodiscard]] int widest_core() const { return widest_core_; }
    [[nodiscard]] std::vector<ResourceStatus> resources() const;

    /// The least that a request takes. An error if even the empty node could not meet it.
    [[nodiscard]] Result<Amounts> need(const Request& request, int cpu_count) const;

    /// The most that such a need may take, once it is rounded up to whole cores.
    [[nodiscard]] Amounts rounded_up(Amounts need) const;
    [[nodiscard]] int rounded_up(int cpu_count) const;

    [[nodiscard]] Amounts free() const;

    /// What `free` lacks of `need`: "8 CPUs (2 are free)".
    [[nodiscard]] std::string shortage(const Amounts& need) const;

    /// The part of `holding` that will be of use again: offline CPUs are not.
    [[nodiscard]] Amounts returned(const Holding& holding) const;

    [[nodiscard]] std::optional<Holding> pick(const Request& request, int cpu_count) const;
    [[nodiscard]] Holding holding_of(const Job& running) const;
    void take(const Holding& holding);
    void give_back(const Holding& holding);
    void set_online(const CpuSet& online);

private:
    [[nodiscard]] std::optional<std::size_t> position_of(const std::string& name) const;
    [[nodiscard]] std::vector<const Device*> pick_devices(const Request& request, int cpu_count) const;
    [[nodiscard]] Holding holding(const Request& request, CpuSet cpuset, std::optional<Bytes> size,
                                  const std::vector<const Device*>& devices) const;

    Topology topology_;
    Grain grain_;
    int widest_core_ = 1;
    std::vector<Device> devices_;
    std::vector<ResourceStatus> counted_;  // by Position
    CpuSet free_cpus_;
    CpuSet offline_;
    std::set<std::string> taken_devices_;
};

}  // namespace jw
