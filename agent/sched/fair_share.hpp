#pragma once

#include <map>
#include <vector>

#include "agent/model/job.hpp"
#include "agent/model/scheduling.hpp"
#include "agent/model/standing.hpp"

namespace jw {

/// Sets what each user and account has used lately against its share, in a tree. The factor is
/// 2^-(effective usage / share): 1 for no usage, and 0.5 for exactly one's share.
class FairShare {
public:
    struct User {
        PastUsage past{};
        int jobs = 0;        // waiting or running
        Bytes stored{};      // the scripts and environments of those that wait
        double running = 0;  // the decayed usage of those that run; set before each update()
        double factor = 1;
    };

    FairShare(std::vector<Account> accounts, Duration half_life)
        : accounts_(std::move(accounts)), half_life_(half_life) {}

    /// The reference stays good.
    User& user(const std::string& account, Uid uid, const std::string& name);

    /// What `cpus` from `start` to `end` weigh at `end`.
    [[nodiscard]] double weight(int cpus, WallTime start, WallTime end) const;

    /// The user's past with a job that has ended added to it.
    [[nodiscard]] PastUsage charged(const User& user, int cpus, WallTime start, WallTime end) const;

    void forget_running();

    /// Works out every factor. Returns the tree, each account before what is in it.
    std::vector<ShareStatus> update(WallTime now);

private:
    struct Node;

    [[nodiscard]] double decayed(const PastUsage& past, WallTime now) const;
    Node grow(const Account* account, WallTime now);
    static void share_out(Node& node, double all_usage, std::vector<ShareStatus>& rows);

    std::vector<Account> accounts_;
    Duration half_life_;
    std::map<std::pair<std::string, Uid>, User> users_;
};

}  // namespace jw
