#pragma once

#include <map>
#include <vector>

#include "agent/model/recording.hpp"
#include "agent/policy/judge.hpp"

namespace jw {

/// What other settings would have done to one recorded job.
struct Replayed {
    RecordedJob job{};
    std::vector<Step> steps{};
    Duration recorded{};
};

/// Runs recorded samples through the policy.
class Replay {
public:
    explicit Replay(Settings settings) : settings_(std::move(settings)) {}

    /// Each job's clips must come in order.
    void feed(const Clip& clip);

    [[nodiscard]] std::vector<Replayed> results() const;

private:
    struct Case {
        Replayed result{};
        Judge judge{};
        Duration until{};
        bool killed = false;
    };

    Settings settings_;
    std::map<JobKey, Case> cases_;
};

}  // namespace jw
