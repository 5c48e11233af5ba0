#include "agent/loop/names.hpp"

#include "agent/os/system.hpp"
#include "agent/os/users.hpp"

namespace jw {
namespace {

constexpr Duration lookup_patience = 3s;
constexpr Duration remember_for = 5min;
constexpr Duration ask_again_after = 10s;  // when there was no answer

std::string key_of(const Owner& owner) {
    std::string key = fmt::format("{}:{}", owner.uid, owner.gid);
    for (const Gid group : owner.groups) key += fmt::format(",{}", group);
    return key;
}

}  // namespace

void Names::look_up(const Owner& owner, std::function<void(const Owner&)> done) {
    std::erase_if(entries_, [at = now()](const auto& item) {
        const Entry& entry = item.second;
        return entry.owner && at - entry.asked > (entry.owner->looked_up ? remember_for : ask_again_after);
    });
    const std::string key = key_of(owner);
    Entry& entry = entries_[key];
    if (entry.owner) {
        done(Owner(*entry.owner));
        return;
    }
    entry.waiting.push_back(std::move(done));
    if (entry.waiting.size() > 1) return;
    entry.asked = now();
    workers_->run<Owner>(
        key, lookup_patience, [owner] { return jw::look_up(owner); },
        [this, key, owner](const std::optional<Owner>& found) {
            const Owner named = found.value_or(owner);
            entries_[key].owner = named;
            for (const auto& waiter : std::exchange(entries_[key].waiting, {})) waiter(named);
        });
}

bool Names::may_be_among(Uid uid, const std::vector<std::string>& users) {
    if (users.empty()) return false;
    const auto name = user(uid);
    return !name || contains(users, *name) || contains(users, std::to_string(uid));
}

std::optional<std::string> Names::user(Uid uid) {
    look_up({.uid = uid, .name = std::to_string(uid)}, [this](const Owner& owner) {
        if (owner.looked_up) users_[owner.uid] = owner.name;
    });
    const auto known = users_.find(uid);
    return known == users_.end() ? std::nullopt : std::optional(known->second);
}

}  // namespace jw
