#pragma once

#include <optional>
#include <vector>

#include "agent/model/evidence.hpp"

namespace jw {

/// What the policy wants after one tick of one job.
struct Decision {
    std::vector<Step> steps{};  // rungs reached on this tick

    // The state that the job should be in. Applying it again is harmless, and nothing is left to forget.
    bool throttle_cpu = false;
    bool held_back = false;  // the CPU throttle is for excess use
    bool hold_memory = false;

    // The findings that stand on this tick.
    std::optional<CpuEvidence> oversubscription{};
    std::optional<CpuEvidence> starvation{};
    std::optional<CpuEvidence> bad_binding{};
    std::optional<Bytes> heavy_io{};
    bool memory_overuse = false;

    // Something is building up, so now is the time to note who does it.
    bool suspect_threads = false;
    bool suspect_memory = false;
};

}  // namespace jw
