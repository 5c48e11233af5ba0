#include "agent/sensor/sensor.hpp"

#include <unistd.h>

namespace jw {

Result<std::unique_ptr<Sensor>> open_sensor(const AgentSettings& settings) {
    if (settings.sensor == SensorChoice::procfs) return open_procfs_sensor();
    auto ebpf = open_ebpf_sensor(settings.hooks_off);
    if (ebpf || settings.sensor == SensorChoice::ebpf) return ebpf;
    auto procfs = JW_TRY(open_procfs_sensor());
    procfs->degraded = true;
    procfs->limitations.front().fix = ::geteuid() != 0
                                          ? "run the daemon as root: sudo systemctl start jobwarden"
                                          : "see the verifier's log: sudo JOBWARDEN_BPF_LOG=1 jobwarden";
    procfs->limitations.insert(procfs->limitations.begin(),
                               {Area::sensor, "no eBPF: " + ebpf.error().message()});
    return procfs;
}

}  // namespace jw
