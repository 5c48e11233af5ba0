#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/model/limitation.hpp"
#include "agent/model/readings.hpp"
#include "agent/model/settings.hpp"

namespace jw {

/// Reports the threads on this node, and which job each belongs to.
class Sensor {
public:
    virtual ~Sensor() = default;

    [[nodiscard]] virtual SensorKind kind() const = 0;

    enum class Role {
        member,
        root,  // it supervises the job, and is not charged to it
    };

    /// From now on, `process` and its descendants belong to `job`. They keep that mark when the job has
    /// ended.
    virtual Result<> follow(JobKey job, ProcessId process, Role role) = 0;

    /// Reuses the memory of `sweep`.
    virtual Result<> sweep(Sweep& sweep) = 0;

    /// What has happened since the last call. Take it before each sweep.
    virtual Events drain() { return {}; }

    /// Readable when drain() should not wait for the next tick, or -1.
    [[nodiscard]] virtual int wake_fd() const { return -1; }

    [[nodiscard]] virtual std::uint64_t lost_events() const { return 0; }

    /// Whether every process that a signal ends is reported.
    [[nodiscard]] virtual bool sees_deaths() const { return false; }

    /// Whether signals are reported.
    [[nodiscard]] virtual bool sees_signals() const { return false; }

    /// What this sensor cannot see on this node.
    std::vector<Limitation> limitations;

    /// It is less than the settings ask for.
    bool degraded = false;
};

Result<std::unique_ptr<Sensor>> open_ebpf_sensor(const std::vector<Hook>& hooks_off);
Result<std::unique_ptr<Sensor>> open_procfs_sensor();

/// eBPF where the kernel allows it, and otherwise procfs, unless the settings insist on one.
Result<std::unique_ptr<Sensor>> open_sensor(const AgentSettings& settings);

}  // namespace jw
