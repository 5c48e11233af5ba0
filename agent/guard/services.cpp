#include "agent/guard/services.hpp"

#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"

namespace jw {

std::string Services::node_name() const {
    return settings.agent.node_name.empty() ? host_name() : settings.agent.node_name;
}

Result<> Services::save(const Job& job) {
    auto saved = store.save(job);
    if (saved && on_saved) on_saved(job);
    if (saved) return saved;
    ++store_errors;
    if (last_store_complaint == Instant{} || now() - last_store_complaint > 1min) {
        last_store_complaint = now();
        log(Level::error, saved.error().message(), job.id);
    }
    return saved;
}

}  // namespace jw
