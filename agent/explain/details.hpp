#pragma once

#include "agent/model/job.hpp"

namespace jw {

struct Detail {
    std::string label{};
    std::string text{};
};

/// Who did it, and what else was seen.
std::vector<Detail> details(const Job& job);

}  // namespace jw
