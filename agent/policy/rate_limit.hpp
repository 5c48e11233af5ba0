#pragma once

#include <deque>
#include <map>

#include "agent/base/units.hpp"
#include "agent/model/terms.hpp"

namespace jw {

/// Allows each user so many events in any hour.
class HourlyLimit {
public:
    bool admit(Uid user, int limit, Instant now) {
        std::erase_if(recent_, [&](const auto& entry) {
            return entry.second.empty() || now - entry.second.back() >= 1h;
        });
        auto& times = recent_[user];
        while (!times.empty() && now - times.front() >= 1h) times.pop_front();
        if (std::ssize(times) >= limit) return false;
        times.push_back(now);
        return true;
    }

private:
    std::map<Uid, std::deque<Instant>> recent_;
};

}  // namespace jw
