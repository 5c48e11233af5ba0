#pragma once

#include <map>

#include "agent/guard/guard.hpp"
#include "agent/model/status.hpp"
#include "agent/site/discovery.hpp"
#include "agent/site/slurm.hpp"

namespace jw {

/// Busy processes of ordinary users outside any job. They are grouped by user and by the job that they came
/// from, and a group goes up the ladder only while it is certain that its user has no allocation here.
class Strays {
public:
    Strays(Services& services, Guard& guard, Discovery& discovery, SlurmLink& slurm)
        : services_(services), guard_(guard), discovery_(discovery), slurm_(slurm) {}

    void tick(const CpuSet& online);

    /// Those that have lasted for the policy's delay.
    [[nodiscard]] std::vector<Stray> list() const;

    /// What they make of a node that runs no job: idle, zombie, busy if their user holds it, or unknown.
    [[nodiscard]] NodeState state() const;

private:
    enum class Holding { unasked, none, some, no_answer, cannot_ask };
    struct Answer {
        Holding holding = Holding::unasked;
        std::vector<std::string> jobs{};
        Instant heard{};
        Instant next_ask{};
        int asked = 0;
    };
    struct Case {
        Episode episode;
        Ladder ladder;
        Stray stray;
        bool confirmed = false;
        Enclosure enclosure;
        std::unique_ptr<Throttle> throttle;
        std::optional<Instant> kill_at;
    };
    using Group = std::vector<const ProcessLoad*>;

    [[nodiscard]] bool is_spared(Pid pid, Uid uid, bool from_job) const;
    [[nodiscard]] std::vector<const Layout*> schedulers() const;
    void judge(Case& stray_case, JobKey origin, const Group& group, const CpuSet& online);
    void describe(Stray& stray, JobKey origin, const Group& group);
    bool may_act(Case& stray_case);
    void ask(Uid user);
    void act(Case& stray_case, Rung rung, const CpuSet& online);

    Services& services_;
    Guard& guard_;
    Discovery& discovery_;
    SlurmLink& slurm_;
    std::map<std::pair<Uid, JobKey>, Case> cases_;
    std::map<Uid, Answer> answers_;
    Rung action_ = Rung::observe;
};

}  // namespace jw
