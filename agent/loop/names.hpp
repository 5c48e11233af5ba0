#pragma once

#include <functional>
#include <map>
#include <vector>

#include "agent/loop/workers.hpp"
#include "agent/model/job.hpp"

namespace jw {

/// The name service, asked off the loop and remembered for a while.
class Names {
public:
    explicit Names(std::unique_ptr<Workers> workers) : workers_(std::move(workers)) {}

    /// Calls back with `owner`'s names filled in, at once if they are known, and soon in any case.
    void look_up(const Owner& owner, std::function<void(const Owner&)> done);

    /// The last name that was found for a user. If there is none yet, there may be on a later call.
    std::optional<std::string> user(Uid uid);
    /// By name or by number. Until the name is known, it might be.
    bool may_be_among(Uid uid, const std::vector<std::string>& users);

private:
    struct Entry {
        std::optional<Owner> owner;
        Instant asked{};
        std::vector<std::function<void(const Owner&)>> waiting;
    };

    std::unique_ptr<Workers> workers_;
    std::map<std::string, Entry> entries_;
    std::map<Uid, std::string> users_;
};

}  // namespace jw
