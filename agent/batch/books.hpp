#pragma once

#include <memory>

#include "agent/batch/arrays.hpp"
#include "agent/guard/services.hpp"
#include "agent/sched/admission.hpp"
#include "agent/sched/queue.hpp"

namespace jw {

/// Keeps the queue and the store in step. Each change is stored first. Where the queue has run ahead of a
/// store that failed, it is built anew from the store.
class Books {
public:
    Books(Services& services, Topology topology);

    /// Builds the queue from the store and the current settings, unless it is up to date.
    Result<> refresh();
    void invalidate() { stale_ = true; }

    Queue& queue() { return *queue_; }
    [[nodiscard]] const Queue& queue() const { return *queue_; }

    /// The job as it would be queued. Its dependencies then name jobs by id.
    Result<Job> admit(const Owner& owner, const Request& request, const Launch& launch,
                      std::vector<std::string>& warnings);
    Result<> add(Job& job, const Launch& launch);

    [[nodiscard]] Finder finder() const { return Finder(services_.store); }

    /// Those of its tasks that have a record, and have not ended.
    [[nodiscard]] Result<std::vector<Job>> tasks_of(const Job& array) const;

    /// Stores the granted job as running, once `allocate` has completed it.
    Result<Job> start(const Grant& grant, const std::function<void(Job&)>& allocate);

    /// Stores a change to a job that waits, or to an array.
    Result<> amend(Job& job);

    /// Stores an ended job, with its usage. Returns its array, if that has ended with it.
    Result<std::optional<Job>> end(Job& job);

    /// Cancels the tasks that have not started, and ends the array if none runs.
    Result<> drop_tasks(Job& array, const Stop& stop);

    /// Charges a job for its run, and puts it back to wait.
    Result<Job> requeue(const Job& job);

    Result<> drain(const std::string& reason);

private:
    [[nodiscard]] Queue::Lookup lookup() const;
    Result<> resolve(Dependency& dependency, const Owner& owner, Finder& finder) const;
    Result<> give_record(Job& task);
    Result<> write(const std::function<Result<>()>& changes);

    Services& services_;
    Topology topology_;
    std::unique_ptr<Queue> queue_;
    bool stale_ = true;
};

}  // namespace jw
