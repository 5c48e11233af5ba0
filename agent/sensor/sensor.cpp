#include "agent/sensor/sensor.hpp"

namespace jw {

Result<std::unique_ptr<Sensor>> open_sensor(const AgentSettings& settings) {
    if (settings.sensor == SensorChoice::procfs) return open_procfs_sensor();
    auto ebpf = open_ebpf_sensor(settings.hooks_off);
    if (ebpf || settings.sensor == SensorChoice::ebpf) return ebpf;
    auto procfs = JW_TRY(open_procfs_sensor());
    procfs->limitations.insert(procfs->limitations.begin(), "no eBPF: " + ebpf.error().message());
    return procfs;
}

}  // namespace jw
