#pragma once

#include <map>

#include "agent/base/indices.hpp"
#include "agent/store/store.hpp"

// An array's one record stands for its tasks until each starts, or is singled out.

namespace jw {

Indices indices(const std::string& list);
void count_ending(Job& array, const Job& task);
void close_if_done(Job& array);

/// Finds jobs, and the tasks that have no record. It reads each array once, so it must not outlive a change
/// to the store.
class Finder {
public:
    explicit Finder(const Store& store) : store_(&store) {}

    /// One of the node's own, by id or alias. A task without a record has no key.
    Result<std::optional<Job>> find(JobRef ref);

    /// Whoever scheduled it. Of those that share an id: our own until it ends, and then the latest.
    Result<std::optional<Job>> find(const std::string& id);

private:
    struct Array {
        Job pattern{};  // what its tasks have in common
        Indices waiting{};
        Indices dropped{};
        WallTime dropped_at{};
    };

    Result<const Array*> read(JobKey key);

    const Store* store_;
    std::map<JobKey, Array> arrays_;
};

}  // namespace jw
