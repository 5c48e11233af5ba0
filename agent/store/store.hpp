#pragma once

#include <optional>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/model/standing.hpp"
#include "agent/store/sqlite.hpp"

namespace jw {

/// Which jobs to list, in order of key.
struct Selection {
    JobKey after{};
    std::optional<WallTime> ended_since{};  // absent: none that has ended
    std::string array{};                    // only its tasks
    int limit = -1;
};

/// Jobs and their verdicts. A call that has returned is on disk.
class Store {
public:
    static Result<Store> open(const std::string& path);

    /// For a daemon whose file is damaged: a store that is empty, and refuses every write with `damage`.
    static Result<Store> stand_in(const Error& damage);
    [[nodiscard]] const std::optional<Error>& damage() const { return damage_; }

    /// And the same number as its id, unless it has them. Nothing is written.
    void give_key(Job& job);
    /// A new job. It keeps its key if the write fails, and a later save() makes up for that. Another
    /// scheduler's job has no `launch`.
    Result<> add(Job& job, const Launch* launch);

    /// Once a job has ended, its script and environment are dropped.
    Result<> save(const Job& job);

    [[nodiscard]] Result<Job> job(JobKey key) const;
    [[nodiscard]] Result<Launch> launch(JobKey key) const;

    /// The latest job with that id or alias.
    [[nodiscard]] Result<std::optional<Job>> find(const std::string& id) const;

    /// Looks only among the node's own jobs. Other schedulers number theirs without regard to ours.
    [[nodiscard]] Result<std::optional<Job>> find_own(JobRef job) const;

    /// The latest job of that user with that name.
    [[nodiscard]] Result<std::optional<Job>> find_named(Uid user, const std::string& name) const;

    [[nodiscard]] Result<std::vector<Job>> list(const Selection& selection) const;

    /// A page at a time, since the queue may be long.
    Result<> each_unended(const std::function<void(const Job&)>& visit) const;

    /// All of `changes` reach the disk, or none.
    Result<> together(const std::function<Result<>()>& changes);

    Result<> save(const PastUsage& usage);
    [[nodiscard]] Result<std::vector<PastUsage>> usage() const;

    /// Small facts about the node. One that was never set is empty.
    Result<> set_note(std::string_view name, std::string_view text);
    [[nodiscard]] Result<std::string> note(std::string_view name) const;

    /// The jobs whose verdicts have yet to reach the shared directory.
    Result<> mark_unpublished(JobKey key, bool unpublished);
    [[nodiscard]] Result<std::vector<JobKey>> unpublished() const;

    [[nodiscard]] Result<Bytes> size() const;

    /// Removes a bounded number of the jobs that ended before `time`, and tells whether there may be more.
    Result<bool> forget_before(WallTime time);

private:
    explicit Store(Database database) : database_(std::move(database)) {}
    Result<std::vector<Job>> select(const char* sql, std::initializer_list<Database::Value> values) const;

    Database database_;
    std::int64_t last_key_ = 0;
    std::optional<Error> damage_;
};

}  // namespace jw
