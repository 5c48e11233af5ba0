#include "agent/base/indices.hpp"

#include <algorithm>

#include "agent/base/text.hpp"

namespace jw {

Result<Indices> Indices::parse(std::string_view list) {
    Indices indices;
    for (const std::string_view part : split(list, ",")) {
        const std::string_view range = part.substr(0, part.find(':'));
        const auto dash = range.find('-');
        const auto first = parse_number<int>(range.substr(0, dash));
        const auto last = dash == std::string_view::npos ? first : parse_number<int>(range.substr(dash + 1));
        const auto step = range == part ? 1 : parse_number<int>(part.substr(range.size() + 1));
        if (!first || !last || !step || *last < *first || *step < 1 || *step > largest)
            return fail("{} is not a range of tasks", quote(part))
                .with_hint("write one such as 1-10, 1-9:2 or 1,4,7");
        if (*last > largest) return fail("the task number {} is above {}", *last, largest);
        indices.runs_.push_back({*first, *last - (*last - *first) % *step, *step});
    }
    if (indices.size() > most) return fail("an array can have at most {} tasks", most);
    const auto overlap = [](const Run& left, const Run& right) { return left.last >= right.first; };
    if (std::ranges::adjacent_find(indices.runs_, overlap) != indices.runs_.end()) indices.put_in_order();
    return indices;
}

void Indices::put_in_order() {
    std::vector<int> all;
    for (const Run& run : std::exchange(runs_, {})) {
        for (int index = run.first; index <= run.last; index += run.step) all.push_back(index);
    }
    std::ranges::sort(all);
    for (const int index : all) {
        if (runs_.empty() || index > runs_.back().last + 1) runs_.push_back({index, index});
        runs_.back().last = index;
    }
}

std::string Indices::str() const {
    std::vector<std::string> parts;
    parts.reserve(runs_.size());
    for (const Run& run : runs_) {
        parts.push_back(run.first == run.last ? std::to_string(run.first)
                        : run.step == 1       ? fmt::format("{}-{}", run.first, run.last)
                                              : fmt::format("{}-{}:{}", run.first, run.last, run.step));
    }
    return join(parts, ",");
}

long Indices::size() const {
    long count = 0;
    for (const Run& run : runs_) count += (run.last - run.first) / run.step + 1;
    return count;
}

bool Indices::contains(int index) const {
    const auto run = std::ranges::lower_bound(runs_, index, {}, &Run::last);
    return run != runs_.end() && run->contains(index);
}

void Indices::erase(int index) {
    auto at = std::ranges::find_if(runs_, [index](const Run& run) { return run.contains(index); });
    if (at == runs_.end()) return;
    const Run run = *at;
    at = runs_.erase(at);
    if (index < run.last) at = runs_.insert(at, {index + run.step, run.last, run.step});
    if (index > run.first) runs_.insert(at, {run.first, index - run.step, run.step});
}

}  // namespace jw
