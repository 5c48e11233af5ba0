#pragma once

#include <map>
#include <string>

#include "agent/loop/children.hpp"
#include "agent/loop/names.hpp"
#include "agent/loop/workers.hpp"
#include "agent/model/settings.hpp"
#include "agent/store/store.hpp"

namespace jw {

/// What the parts of the daemon share. It outlives them all.
struct Services {
    Settings settings;  // replaced on a reload
    Loop loop;
    Store store;
    std::string helper;  // the path of jobwarden-helper
    std::unique_ptr<Children> children{};
    std::unique_ptr<Workers> readers{};  // for /proc
    std::unique_ptr<Names> names{};

    std::map<std::pair<Rung, Reason>, std::uint64_t> actions{};
    std::uint64_t store_errors = 0;
    std::string store_problem{};  // why the last write failed
    Instant last_store_complaint{};

    /// Called with each job that has been saved.
    std::function<void(const Job&)> on_saved{};

    [[nodiscard]] std::string node_name() const;

    /// Saves a job. A failure is counted and logged, so callers need only decide what it stops.
    Result<> save(const Job& job);

    /// Does the same for the outcome of any other write.
    Result<> note_write(Result<> outcome);
};

}  // namespace jw
