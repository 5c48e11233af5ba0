#include "agent/explain/runtimes.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace jw {
namespace {

bool matches(const std::vector<std::string>& patterns, const std::string& name) {
    return std::ranges::any_of(
        patterns, [&](const std::string& p) { return ::fnmatch(p.c_str(), name.c_str(), 0) == 0; });
}

bool matches_any(const std::vector<std::string>& patterns, const std::vector<std::string>& names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return matches(patterns, name); });
}

bool is_loaded(const Runtime& runtime, const ProcessFacts& facts) {
    return matches_any(runtime.libraries, facts.libraries) || matches_any(runtime.sections, facts.sections);
}

bool owns_threads(const Runtime& runtime, const ProcessFacts& facts) {
    const auto owned = std::ranges::count_if(facts.busy_threads, [&](const ProcessFacts::Thread& thread) {
        // A runtime that is compiled in has no library; its threads start in the program itself, or nowhere
        // we see.
        const bool compiled_in = thread.started_by.find(".so") == std::string::npos &&
                                 matches_any(runtime.sections, facts.sections);
        return compiled_in || matches(runtime.libraries, thread.started_by) ||
               matches(runtime.threads, thread.name);
    });
    return owned * 2 > std::ssize(facts.busy_threads);
}

std::string export_line(const std::string& variable) {
    return "export " + variable + "={n}";
}

RuntimeMatch match_of(const Runtime& runtime, const ProcessFacts& facts, bool certain) {
    RuntimeMatch match{.name = runtime.name, .certain = certain, .fix = runtime.fix, .note = runtime.note};
    if (match.fix.empty() && !runtime.variables.empty()) match.fix = {export_line(runtime.variables.front())};
    const auto set = std::ranges::find_if(runtime.variables,
                                          [&](const auto& name) { return facts.variables.contains(name); });
    if (set != runtime.variables.end()) {
        match.variable = *set;
        match.current = facts.variables.at(*set);
    }
    return match;
}

/// MKL runs on OpenMP's threads, and its own variable wins over OpenMP's. Advice must then name both.
void add_overriding_variables(const Runtime& owner, const ProcessFacts& facts,
                              const std::vector<Runtime>& runtimes, RuntimeMatch& match) {
    for (const Runtime& other : runtimes) {
        if (&other == &owner || owner.variables.empty() ||
            !contains(other.variables, owner.variables.front()) ||
            other.variables.front() == owner.variables.front() || !is_loaded(other, facts)) {
            continue;
        }
        const auto set = facts.variables.find(other.variables.front());
        if (set == facts.variables.end() || set->second <= match.current.value_or(1)) continue;
        match.fix.push_back(export_line(set->first));
        match.variable = set->first;
        match.current = set->second;
    }
}

}  // namespace

std::optional<RuntimeMatch> match_threads(const ProcessFacts& facts, const std::vector<Runtime>& runtimes) {
    for (const Runtime& runtime : runtimes) {
        if (runtime.pool || !owns_threads(runtime, facts)) continue;
        RuntimeMatch match = match_of(runtime, facts, true);
        add_overriding_variables(runtime, facts, runtimes, match);
        return match;
    }
    for (const Runtime& runtime : runtimes) {
        if (!runtime.pool && is_loaded(runtime, facts)) return match_of(runtime, facts, false);
    }
    return std::nullopt;
}

std::optional<RuntimeMatch> match_pool(const ProcessFacts& facts, const std::vector<Runtime>& runtimes) {
    for (const Runtime& runtime : runtimes) {
        if (runtime.pool && is_loaded(runtime, facts)) return match_of(runtime, facts, true);
    }
    return std::nullopt;
}

}  // namespace jw
