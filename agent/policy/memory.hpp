#pragma once

#include "agent/model/settings.hpp"
#include "agent/policy/decision.hpp"

namespace jw {

/// Judges a job's memory against its limit. Memory does harm in seconds, so there is no window: two readings
/// in a row decide.
class MemoryRule {
public:
    void step(const MemoryPolicy& policy, std::optional<Bytes> limit, const Sample& sample, Duration run_time,
              Decision& decision);

private:
    void count(const MemoryPolicy& policy, Bytes limit, Bytes reading);

    int readings_near_ = 0;
    int readings_over_ = 0;
    Duration since_reading_{};
    Rung reached_ = Rung::observe;
    std::optional<Rung> action_;
    Duration hold_left_{};
};

}  // namespace jw
