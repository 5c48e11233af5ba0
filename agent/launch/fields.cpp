#include "agent/launch/fields.hpp"

namespace jw {

Fields& Fields::add(std::string_view key, std::string_view value) {
    // A NUL would start an entry of the value's own choosing.
    bytes_.append(key).append("=").append(value.substr(0, value.find('\0'))).push_back('\0');
    return *this;
}

Fields& Fields::add(std::string_view key, const std::vector<std::string>& values) {
    for (const std::string& value : values) add(key, value);
    return *this;
}

Fields& Fields::add(const Owner& owner) {
    for (const Gid group : owner.groups) add_number("group", group);
    return add_number("uid", owner.uid).add_number("gid", owner.gid);
}

Fields& Fields::add(const Restraint& restraint) {
    return add("file", restraint.file)
        .add("previous", restraint.previous)
        .add("affinity", restraint.affinity.str())
        .add("previous_affinity", restraint.previous_affinity.str())
        .add_number("pause", restraint.pause ? 1 : 0);
}

Fields& Fields::add_processes(std::string_view key, const std::vector<ProcessId>& processes) {
    for (const ProcessId process : processes)
        add(key, fmt::format("{} {}", process.pid, process.start_ticks));
    return *this;
}

std::vector<std::string> Fields::all(std::string_view key) const {
    std::vector<std::string> values;
    for (std::string_view rest = bytes_; !rest.empty();) {
        const std::string_view entry = rest.substr(0, rest.find('\0'));
        rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
        if (entry.size() > key.size() && entry[key.size()] == '=' && entry.starts_with(key))
            values.emplace_back(entry.substr(key.size() + 1));
    }
    return values;
}

std::string Fields::text(std::string_view key) const {
    std::vector<std::string> values = all(key);
    return values.empty() ? std::string() : std::move(values.front());
}

Result<Owner> Fields::owner() const {
    const auto uid = parse_number<Uid>(text("uid"));
    const auto gid = parse_number<Gid>(text("gid"));
    if (!uid || !gid) return fail("the helper was not told whom to act for");
    Owner owner{.uid = *uid, .gid = *gid};
    for (const std::string& group : all("group"))
        owner.groups.push_back(parse_number<Gid>(group).value_or(*gid));
    return owner;
}

Restraint Fields::restraint() const {
    return {.file = text("file"),
            .previous = text("previous"),
            .affinity = cpus("affinity"),
            .previous_affinity = cpus("previous_affinity"),
            .pause = number("pause") == 1};
}

std::vector<ProcessId> Fields::processes(std::string_view key) const {
    std::vector<ProcessId> found;
    for (const std::string& value : all(key)) {
        const auto parts = split(value, " ");
        if (parts.size() == 2)
            found.push_back(
                {parse_number<Pid>(parts[0]).value_or(0), parse_number<std::uint64_t>(parts[1]).value_or(0)});
    }
    return found;
}

}  // namespace jw
