#include "agent/base/cpuset.hpp"

#include <algorithm>
#include <iterator>

#include "agent/base/text.hpp"

namespace jw {

CpuSet::CpuSet(std::vector<int> cpus) : cpus_(std::move(cpus)) {
    std::ranges::sort(cpus_);
    cpus_.erase(std::unique(cpus_.begin(), cpus_.end()), cpus_.end());
}

Result<CpuSet> CpuSet::parse(std::string_view list) {
    std::vector<int> cpus;
    for (const std::string_view range : split(trim(list), ",")) {
        const auto dash = range.find('-');
        const auto first = parse_number<int>(range.substr(0, dash));
        const auto last = dash == std::string_view::npos ? first : parse_number<int>(range.substr(dash + 1));
        if (!first || !last || *first > *last || *last >= limit || cpus.size() > limit) {
            return fail("{} is not a list of CPUs, such as 0-3,8", quote(list));
        }
        for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
    }
    return CpuSet(std::move(cpus));
}

std::string CpuSet::str() const {
    std::vector<std::string> ranges;
    for (std::size_t first = 0, last = 0; first < cpus_.size(); first = ++last) {
        while (last + 1 < cpus_.size() && cpus_[last + 1] == cpus_[last] + 1) ++last;
        ranges.push_back(first == last ? std::to_string(cpus_[first])
                                       : fmt::format("{}-{}", cpus_[first], cpus_[last]));
    }
    return join(ranges, ",");
}

bool CpuSet::contains(int cpu) const {
    return std::ranges::binary_search(cpus_, cpu);
}

bool CpuSet::includes(const CpuSet& other) const {
    return std::ranges::includes(cpus_, other.cpus_);
}

CpuSet CpuSet::operator|(const CpuSet& other) const {
    CpuSet result;
    std::ranges::set_union(cpus_, other.cpus_, std::back_inserter(result.cpus_));
    return result;
}

CpuSet CpuSet::operator&(const CpuSet& other) const {
    CpuSet result;
    std::ranges::set_intersection(cpus_, other.cpus_, std::back_inserter(result.cpus_));
    return result;
}

CpuSet CpuSet::operator-(const CpuSet& other) const {
    CpuSet result;
    std::ranges::set_difference(cpus_, other.cpus_, std::back_inserter(result.cpus_));
    return result;
}

}  // namespace jw
