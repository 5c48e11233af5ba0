#pragma once

#include <map>

#include "agent/guard/guard.hpp"
#include "agent/model/status.hpp"
#include "agent/site/discovery.hpp"

namespace jw {

/// The limits of a login node, on the slice in which systemd keeps all of a user's sessions.
class Logins {
public:
    Logins(Services& services, Guard& guard, Discovery& discovery)
        : services_(services), guard_(guard), discovery_(discovery) {}

    void tick(const CpuSet& online);

    /// Each user's latest case since the daemon started.
    [[nodiscard]] const std::map<Uid, LoginCase>& cases() const { return cases_; }

private:
    struct User {
        Enclosure enclosure;
        std::optional<Duration> cpu_time;
        Episode cpu;
        Episode memory;
        Ladder ladder;
        std::vector<std::unique_ptr<Throttle>> throttles;
        Instant throttled_until{};
    };

    [[nodiscard]] std::vector<Uid> present() const;
    void judge(Uid uid, User& user, const CpuSet& online);
    LoginCase& note(Uid uid, const User& user, Rung rung);
    void throttle(User& user, const CpuSet& online);

    Services& services_;
    Guard& guard_;
    Discovery& discovery_;
    std::map<Uid, User> users_;
    std::map<Uid, LoginCase> cases_;
    Rung action_ = Rung::observe;
};

}  // namespace jw
