#include "agent/foreign/layout.hpp"

#include <algorithm>
#include <cctype>

#include "agent/base/text.hpp"

namespace jw {
namespace {

using Captures = std::map<std::string_view, std::string_view>;

constexpr std::size_t opaque_length = 13;

bool is_job_id(std::string_view id) {
    return is_plain_name(id) && std::isdigit(static_cast<unsigned char>(id.front())) != 0;
}

/// `*` and `{name}` each stand for one or more characters, as few as will do.
bool match(std::string_view pattern, std::string_view text, Captures& captures) {
    const std::size_t literal = std::min(pattern.find_first_of("*{"), pattern.size());
    if (!text.starts_with(pattern.substr(0, literal))) return false;
    pattern.remove_prefix(literal);
    text.remove_prefix(literal);
    if (pattern.empty()) return text.empty();

    const std::string_view name = pattern.substr(0, pattern.front() == '*' ? 1 : pattern.find('}') + 1);
    for (std::size_t length = 1; length <= text.size() && !name.empty(); ++length) {
        const std::string_view part = text.substr(0, length);
        if ((name == "{opaque}" && length != opaque_length) || (name == "{id}" && !is_job_id(part))) continue;
        if (!match(pattern.substr(name.size()), text.substr(length), captures)) continue;
        captures[name] = part;
        return true;
    }
    return false;
}

Placement place(const std::vector<std::string_view>& parts, const Layout& layout, std::string_view pattern) {
    const auto wanted = split(pattern, "/");
    if (wanted.empty() || parts.size() < wanted.size()) return {};
    Captures captures;
    Placement found{.kind = Placement::Kind::job, .layout = &layout};
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        found.path += fmt::format("/{}", parts[i]);
        if (match(wanted[i], parts[i], captures)) continue;
        if (i == 0 || i + 1 < wanted.size() || contains(layout.not_jobs, parts[i])) return {};
        found.kind = Placement::Kind::unknown_layout;
    }
    found.id = captures["{id}"];
    found.node = captures["{node}"];
    return found;
}

}  // namespace

Placement place_cgroup(std::string_view path, const std::vector<Layout>& layouts) {
    const auto parts = split(path, "/");
    Placement best;
    for (const Layout& layout : layouts) {
        for (const std::string& pattern : layout.cgroups) {
            Placement found = place(parts, layout, pattern);
            if (found.kind == Placement::Kind::job) return found;
            if (found.kind == Placement::Kind::unknown_layout) best = std::move(found);
        }
    }
    return best;
}

bool is_a_service(std::string_view path) {
    constexpr std::array gateways{"ssh",   "sshd",     "slurmd",          "pbs",           "pbs_mom",
                                  "lsfd",  "sgeexecd", "gridengine-exec", "condor",        "cron",
                                  "crond", "atd",      "jobwarden",       "jobwarden-jobs"};
    const auto parts = split(path, "/");
    const auto unit =
        std::ranges::find_if(parts, [](std::string_view part) { return !part.ends_with(".slice"); });
    if (unit == parts.begin() || unit == parts.end() || parts.front() == "user.slice") return false;
    return !contains(gateways, unit->substr(0, unit->find_first_of(".@"))) &&
           !unit->ends_with("slurmstepd.scope");
}

std::optional<std::string> job_in_title(std::string_view title) {
    constexpr std::string_view start = "slurmstepd: [";
    if (!title.starts_with(start)) return std::nullopt;
    title.remove_prefix(start.size());
    const std::string_view id = title.substr(0, title.find_first_of(".]"));
    return parse_number<std::uint32_t>(id) ? std::optional(std::string(id)) : std::nullopt;
}

std::vector<std::string> fill_in(const std::vector<std::string>& command,
                                 const std::map<std::string, std::string>& values) {
    std::vector<std::string> filled;
    for (std::string_view word : command) {
        std::string& result = filled.emplace_back();
        while (!word.empty()) {
            const auto close = word.find('}');
            const bool is_key = word.front() == '{' && close != std::string_view::npos;
            const auto value = is_key ? values.find(std::string(word.substr(1, close - 1))) : values.end();
            result += value == values.end() ? word.substr(0, 1) : value->second;
            word.remove_prefix(value == values.end() ? 1 : close + 1);
        }
    }
    return filled;
}

}  // namespace jw
