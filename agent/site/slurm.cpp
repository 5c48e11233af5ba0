#include "agent/site/slurm.hpp"

#include "agent/base/text.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

constexpr Duration command_deadline = 20s;
constexpr Duration retry_after = 1min;
constexpr std::string_view our_reason = "jobwarden: ";

}  // namespace

void ask_scheduler(Services& services, std::vector<std::string> command, const Children::Done& done) {
    if (command.empty()) {
        done(fail("its layout has no command for that"));
        return;
    }
    const std::string program = command.front();
    // These are filters and options, by which an answer could leave out a user's jobs.
    std::vector<std::string> environment = current_environment();
    std::erase_if(environment, [](const std::string& entry) {
        return entry.starts_with("SQUEUE_") || entry.starts_with("SCANCEL_");
    });
    services.children->run(program, {std::move(command), std::move(environment)}, "", command_deadline,
                           [program, done](const Result<std::string>& answer) {
                               done(answer ? answer : fail("{}: {}", program, answer.error().message()));
                           });
}

std::string SlurmLink::node_name() const {
    return learned_name_.empty() ? services_.node_name() : learned_name_;
}

void SlurmLink::learn_name(const std::string& name) {
    if (!is_plain_name(name) || !services_.settings.agent.node_name.empty() || name == node_name()) return;
    learned_name_ = name;
    asked_.reset();
}

void SlurmLink::with_node(const std::function<void(const Result<SlurmNode>&)>& done) {
    ask_scheduler(services_, {"scontrol", "show", "node", node_name()},
                  [done](const Result<std::string>& answer) {
                      done(answer ? parse_slurm_node(*answer) : answer.error());
                  });
}

void SlurmLink::learn(bool need_slots) {
    if (asked_ && now() - *asked_ < retry_after) return;
    asked_ = now();
    if (!allocates_memory_) {
        ask_scheduler(services_, {"scontrol", "show", "config"}, [this](const Result<std::string>& config) {
            if (config) allocates_memory_ = slurm_allocates_memory(*config);
            on_learned();
        });
    }
    if (!need_slots || slots_) return;
    with_node([this](const Result<SlurmNode>& node) {
        if (node) slots_ = node->slots;
        if (!node)
            log(Level::warning, "Slurm's CPUs cannot be mapped: " +
                                    node.error().with_hint("check agent.node_name").message());
        on_learned();
    });
}

void SlurmLink::keep_drained(bool wanted, const std::string& why) {
    if (drained_ == wanted || now() < next_update_) return;
    next_update_ = now() + retry_after;
    const auto settle = [this, wanted](const Result<std::string>& outcome) {
        if (!outcome) {
            log(Level::warning, fmt::format("cannot {} the node: {}", wanted ? "drain" : "resume",
                                            outcome.error().message()));
            return;
        }
        drained_ = wanted;
        next_update_ = {};
    };
    with_node([this, wanted, why, settle](const Result<SlurmNode>& node) {
        const bool ours = node && node->drained && node->reason.starts_with(our_reason);
        if (!node || (wanted ? node->drained || !node->reason.empty() : !ours)) {
            settle(node ? Result<std::string>() : node.error());
            return;
        }
        std::vector<std::string> update{"scontrol", "update", "NodeName=" + node_name(),
                                        wanted ? "State=DRAIN" : "State=UNDRAIN"};
        if (wanted) update.push_back(fmt::format("Reason={}{}", our_reason, why));
        log(Level::warning, wanted ? "draining the node in Slurm: " + why : "resuming the node in Slurm");
        ask_scheduler(services_, std::move(update), settle);
    });
}

}  // namespace jw
