#pragma once

#include <string>
#include <vector>

#include "agent/model/job.hpp"

namespace jw {

struct Advice {
    std::string text{};
    std::vector<std::string> lines{};  // to paste
    bool resizes = false;              // the lines are the job's next request, or a part of it
};

/// What to change, the weightiest first. Each piece rests on something in the job's evidence.
std::vector<Advice> advise(const Job& job);

/// The part of that which answers one reason for acting.
std::vector<Advice> advise(const Job& job, Reason reason);

}  // namespace jw
