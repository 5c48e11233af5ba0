#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.hpp"

namespace jw {

/// The task numbers of an array, kept as runs, so that a million take no more room than ten.
class Indices {
public:
    static constexpr int largest = 99'999'999;
    static constexpr long most = 1'000'000;

    /// "1-9:2,15". What is too large is refused before anything is made of it.
    static Result<Indices> parse(std::string_view list);
    [[nodiscard]] std::string str() const;

    [[nodiscard]] bool empty() const { return runs_.empty(); }
    [[nodiscard]] long size() const;
    [[nodiscard]] int front() const { return runs_.front().first; }
    [[nodiscard]] int back() const { return runs_.back().last; }
    [[nodiscard]] int step() const { return runs_.size() == 1 ? runs_.front().step : 1; }
    [[nodiscard]] bool contains(int index) const;
    void erase(int index);

private:
    struct Run {
        int first = 0;
        int last = 0;  // itself one of the run
        int step = 1;

        [[nodiscard]] bool contains(int index) const {
            return index >= first && index <= last && (index - first) % step == 0;
        }
    };

    void put_in_order();

    std::vector<Run> runs_;  // ascending, and apart
};

}  // namespace jw
