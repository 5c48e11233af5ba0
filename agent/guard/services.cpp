#include "agent/guard/services.hpp"

#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"

namespace jw {

std::string Services::node_name() const {
    return settings.agent.node_name.empty() ? host_name() : settings.agent.node_name;
}

Result<> Services::save(const Job& job) {
    JW_TRY(note_write(store.save(job)));
    if (on_saved) on_saved(job);
    return {};
}

Result<> Services::note_write(Result<> outcome) {
    store_problem = outcome ? "" : outcome.error().message();
    if (outcome) return outcome;
    ++store_errors;
    if (last_store_complaint == Instant{} || now() - last_store_complaint > 1min) {
        last_store_complaint = now();
        log(Level::error, store_problem);
    }
    return outcome;
}

}  // namespace jw
