#include "agent/sched/fair_share.hpp"

#include <cmath>
#include <numbers>

namespace jw {

struct FairShare::Node {
    ShareStatus row{};
    User* user = nullptr;
    std::vector<Node> children{};
};

FairShare::User& FairShare::user(const std::string& account, Uid uid, const std::string& name) {
    const std::string known = named(accounts_, account) == nullptr ? "" : account;
    return users_.try_emplace({known, uid}, User{.past = {known, uid, name}}).first->second;
}

double FairShare::decayed(const PastUsage& past, WallTime now) const {
    return past.cpu_seconds * std::exp2(-std::max(ratio(now - past.at, half_life_), 0.0));
}

double FairShare::weight(int cpus, WallTime start, WallTime end) const {
    const double half_lives = std::max(ratio(end - start, half_life_), 0.0);
    return -cpus * to_seconds(half_life_) / std::numbers::ln2 * std::expm1(-half_lives * std::numbers::ln2);
}

PastUsage FairShare::charged(const User& user, int cpus, WallTime start, WallTime end) const {
    PastUsage past = user.past;
    past.cpu_seconds = decayed(past, end) + weight(cpus, start, end);
    past.at = end;
    return past;
}

void FairShare::forget_running() {
    for (auto& [key, user] : users_) user.running = 0;
}

/// A user with no job and less than a CPU-second of usage left has gone, and takes no share from the others.
FairShare::Node FairShare::grow(const Account* account, WallTime now) {
    Node node{.row = {.account = account == nullptr ? "" : account->name,
                      .shares = account == nullptr ? 1 : account->shares}};
    const std::string& name = node.row.account;
    for (auto at = users_.lower_bound({name, 0}); at != users_.end() && at->first.first == name; ++at) {
        User& user = at->second;
        const double usage = decayed(user.past, now) + user.running;
        if (user.jobs > 0 || usage >= 1)
            node.children.push_back({{.account = name, .user = user.past.user, .cpu_seconds = usage}, &user});
    }
    for (const Account& child : accounts_) {
        if (child.parent == name) node.children.push_back(grow(&child, now));
    }
    for (const Node& child : node.children) node.row.cpu_seconds += child.row.cpu_seconds;
    return node;
}

/// Each answers for its own usage, and for its siblings' in proportion to its share among them.
void FairShare::share_out(Node& node, double all_usage, std::vector<ShareStatus>& rows) {
    node.row.factor = std::exp2(-node.row.effective_usage / node.row.share);
    if (node.user != nullptr) node.user->factor = node.row.factor;
    rows.push_back(node.row);
    double shares = 0;
    for (const Node& child : node.children) shares += child.row.shares;
    for (Node& child : node.children) {
        const double part = child.row.shares / shares;
        const double own = all_usage > 0 ? child.row.cpu_seconds / all_usage : 0;
        child.row.depth = node.row.depth + 1;
        child.row.share = node.row.share * part;
        child.row.effective_usage = node.row.depth == 0 ? own : own + (node.row.effective_usage - own) * part;
        share_out(child, all_usage, rows);
    }
}

std::vector<ShareStatus> FairShare::update(WallTime now) {
    Node root = grow(nullptr, now);
    root.row.share = 1;
    root.row.effective_usage = root.row.cpu_seconds > 0 ? 1 : 0;
    std::vector<ShareStatus> rows;
    share_out(root, root.row.cpu_seconds, rows);
    return rows;
}

}  // namespace jw
