#pragma once

#include <functional>

#include "agent/guard/throttle.hpp"
#include "agent/policy/decision.hpp"

namespace jw {

/// The throttles on one job. Each is in the job's record, and that is saved, before it is imposed.
class Restraints {
public:
    Restraints(Job& job, Enclosure& enclosure, const std::string& helper, std::function<void()> save)
        : job_(job), enclosure_(enclosure), helper_(helper), save_(std::move(save)) {}

    /// The last daemon's helpers have lifted its throttles, unless they were killed with it.
    void undo_stale();
    /// Imposes, renews and lifts them. `node` is the CPUs that the job could have.
    void follow(const Decision& decision, const CpuSet& node);
    void release_memory();
    void release_all();

    [[nodiscard]] bool on_cpu() const { return cpu_ != nullptr; }
    [[nodiscard]] bool on_memory() const { return memory_ != nullptr; }

private:
    void keep(std::unique_ptr<Throttle>& throttle, std::optional<Restraint>& record, bool wanted,
              const std::function<Restraint()>& plan);

    Job& job_;
    Enclosure& enclosure_;
    const std::string& helper_;
    std::function<void()> save_;
    std::unique_ptr<Throttle> cpu_;
    std::unique_ptr<Throttle> weight_;
    std::unique_ptr<Throttle> memory_;
    bool complained_ = false;
};

}  // namespace jw
