#pragma once

#include <optional>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/store/sqlite.hpp"

namespace jw {

/// Jobs and their verdicts. A call that has returned is on disk.
class Store {
public:
    static Result<Store> open(const std::string& path);

    /// Gives a new job its key, and the same number as its id unless it has one.
    /// Another scheduler's job has no `launch`.
    Result<> add(Job& job, const Launch* launch);

    /// Once a job has ended, its script and environment are dropped.
    Result<> save(const Job& job);

    [[nodiscard]] Result<Job> job(JobKey key) const;
    [[nodiscard]] Result<Launch> launch(JobKey key) const;

    /// The latest job with that id or alias.
    [[nodiscard]] Result<std::optional<Job>> find(const std::string& id) const;

    /// In order of key. A negative `limit` is none.
    [[nodiscard]] Result<std::vector<Job>> list(JobKey after, bool ended_too, int limit) const;

    /// The jobs whose verdicts have yet to reach the shared directory.
    Result<> mark_unpublished(JobKey key, bool unpublished);
    [[nodiscard]] Result<std::vector<JobKey>> unpublished() const;

    [[nodiscard]] Result<Bytes> size() const;

    /// Removes a bounded number of the jobs that ended before `time`.
    Result<> forget_before(WallTime time);

private:
    explicit Store(Database database) : database_(std::move(database)) {}
    Result<std::vector<Job>> select(const char* sql, std::initializer_list<Database::Value> values) const;

    Database database_;
};

}  // namespace jw
