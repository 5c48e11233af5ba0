#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/base/units.hpp"

namespace jw {

/// A number for each thing that the node counts, in the Inventory's order.
using Amounts = std::vector<std::int64_t>;

/// What will be free from now on, if every job runs to its limit.
class Calendar {
public:
    static constexpr WallTime never = WallTime::max();
    static constexpr Duration unlimited = Duration::max();

    static WallTime end_of(WallTime start, Duration length) {
        return length >= never - start ? never : start + length;
    }

    Calendar(WallTime now, Amounts free) : steps_{{now, std::move(free)}} {}

    /// Notes the end of a running job. These come first, and in order of time.
    void release(WallTime at, const Amounts& amounts);

    void book(WallTime from, Duration length, const Amounts& amounts);

    /// Until when `need` is free, starting now.
    [[nodiscard]] WallTime free_until(const Amounts& need) const { return free_until(0, need); }

    [[nodiscard]] std::optional<WallTime> earliest(const Amounts& need, Duration length) const;
    [[nodiscard]] const Amounts& free_now() const { return steps_.front().free; }

private:
    struct Step {
        WallTime from;
        Amounts free;
        bool dips = false;  // a booking starts here
    };

    [[nodiscard]] WallTime free_until(std::size_t step, const Amounts& need) const;
    std::size_t split_at(WallTime time);

    std::vector<Step> steps_;
    std::vector<std::size_t> dips_;  // what is free falls nowhere else, so only these need checking
};

bool fits(const Amounts& need, const Amounts& free);

}  // namespace jw
