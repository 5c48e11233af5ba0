#pragma once

#include <functional>
#include <optional>

#include "agent/foreign/facts.hpp"
#include "agent/guard/services.hpp"

namespace jw {

/// Runs one of another scheduler's commands, in the daemon's environment.
void ask_scheduler(Services& services, std::vector<std::string> command, const Children::Done& done);

/// What Slurm knows of this node, as opposed to its jobs: asked rarely, and kept.
class SlurmLink {
public:
    explicit SlurmLink(Services& services) : services_(services) {}

    /// Slurm's name for this node: the one in the settings, else one that a job has shown, else the host's.
    [[nodiscard]] std::string node_name() const;
    void learn_name(const std::string& name);

    /// Asks for what is not known yet, at most once a minute. `on_learned` is called with each answer.
    void learn(bool need_slots);
    std::function<void()> on_learned;

    [[nodiscard]] std::optional<int> slots() const { return slots_; }
    [[nodiscard]] bool allocates_memory() const { return allocates_memory_.value_or(false); }

    /// Drains or resumes the node. It never replaces a reason, or resumes a node, that someone else set.
    void keep_drained(bool wanted, const std::string& why);

private:
    void with_node(const std::function<void(const Result<SlurmNode>&)>& done);

    Services& services_;
    std::string learned_name_;
    std::optional<int> slots_;
    std::optional<bool> allocates_memory_;
    std::optional<Instant> asked_;
    std::optional<bool> drained_;  // absent: an earlier daemon may have drained it
    Instant next_update_{};
};

}  // namespace jw
