#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.hpp"

namespace jw {

/// A set of the kernel's CPU numbers.
class CpuSet {
public:
    static constexpr int limit = 8192;  // the largest NR_CPUS

    CpuSet() = default;
    explicit CpuSet(std::vector<int> cpus);

    /// The kernel's list form: "0-3,28-31".
    static Result<CpuSet> parse(std::string_view list);
    [[nodiscard]] std::string str() const;

    [[nodiscard]] int size() const { return static_cast<int>(cpus_.size()); }
    [[nodiscard]] bool empty() const { return cpus_.empty(); }
    [[nodiscard]] bool contains(int cpu) const;
    [[nodiscard]] bool includes(const CpuSet& other) const;
    [[nodiscard]] auto begin() const { return cpus_.begin(); }
    [[nodiscard]] auto end() const { return cpus_.end(); }

    CpuSet operator|(const CpuSet& other) const;
    CpuSet operator&(const CpuSet& other) const;
    CpuSet operator-(const CpuSet& other) const;
    bool operator==(const CpuSet&) const = default;

private:
    std::vector<int> cpus_;  // ascending, without repeats
};

}  // namespace jw
