#pragma once

#include <string>
#include <vector>

#include "agent/base/units.hpp"
#include "agent/model/terms.hpp"
#include "agent/os/files.hpp"

namespace jw {

/// One user's verdicts in the shared directory: UID/THOUSAND/JOB/NODE.json. The path follows from the job's
/// id, so no look-up lists more than one job's files.
///
/// Anyone can create a name at the top, so each directory and file on the way must belong to the user, and no
/// link is followed. Every call can hang with the file system: never on the daemon's loop.
class VerdictShelf {
public:
    VerdictShelf(std::string root, Uid user) : root_(std::move(root)), user_(user) {}

    Result<> put(const std::string& job, const std::string& node, std::string_view text) const;

    /// What each node has published.
    [[nodiscard]] Result<std::vector<std::string>> get(const std::string& job) const;

    /// Removes a bounded number of the verdicts from before `time`, oldest jobs first.
    void prune(WallTime time) const;

    /// The users who have a shelf.
    static Result<std::vector<Uid>> users(const std::string& root);

private:
    [[nodiscard]] Result<Directory> descend(const std::vector<std::string>& names, bool create) const;
    [[nodiscard]] Result<> check_owner(int fd, const std::string& path) const;

    std::string root_;
    Uid user_;
};

}  // namespace jw
