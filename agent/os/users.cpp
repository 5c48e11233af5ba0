#include "agent/os/users.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>

#include "agent/base/text.hpp"

namespace jw {
namespace {

constexpr std::size_t largest_entry = 16U << 20U;

/// One getpwuid_r-like call. An id with no entry has its digits for a name; nothing means no answer.
template <typename Entry, typename Lookup>
std::optional<std::string> name_from(Lookup lookup, std::uint32_t id, char* Entry::* name) {
    for (std::vector<char> buffer(4096); buffer.size() <= largest_entry; buffer.resize(buffer.size() * 4)) {
        Entry entry{};
        Entry* found = nullptr;
        const int error = lookup(id, &entry, buffer.data(), buffer.size(), &found);
        if (found != nullptr) return printable(entry.*name);
        if (error == 0 || error == ENOENT) return std::to_string(id);
        if (error != ERANGE) break;
    }
    return std::nullopt;
}

}  // namespace

Owner look_up(Owner owner) {
    const auto name = name_from(::getpwuid_r, owner.uid, &passwd::pw_name);
    owner.name = name.value_or(std::to_string(owner.uid));
    owner.looked_up = name.has_value();
    std::vector<Gid> gids = owner.groups;
    std::erase(gids, owner.gid);
    gids.insert(gids.begin(), owner.gid);
    owner.group_names.clear();
    for (const Gid gid : gids) {
        const auto group_name = name_from(::getgrgid_r, gid, &group::gr_name);
        if (group_name) owner.group_names.push_back(*group_name);
        owner.looked_up &= group_name.has_value();
    }
    return owner;
}

Result<> become(const Owner& owner) {
    if (::geteuid() != 0) {
        if (::geteuid() == owner.uid) return {};
        return fail("cannot act as uid {} without root", owner.uid);
    }
    if (::setgroups(owner.groups.size(), owner.groups.data()) != 0 ||
        ::setresgid(owner.gid, owner.gid, owner.gid) != 0 ||
        ::setresuid(owner.uid, owner.uid, owner.uid) != 0) {
        return errno_error("become uid", std::to_string(owner.uid));
    }
    // To setresuid, an id of -1 means "no change".
    if (::geteuid() != owner.uid || ::getegid() != owner.gid)
        return fail("uid {} is not a valid id", owner.uid);
    return {};
}

}  // namespace jw
