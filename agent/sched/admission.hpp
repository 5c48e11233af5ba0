#pragma once

#include "agent/sched/inventory.hpp"

namespace jw {

struct Admitted {
    Request request{};
    std::vector<std::string> warnings{};
};

/// Chooses the job's partition, QOS and account, and fills in their defaults. A request that could never run
/// is refused, with the limit that it breaks. The daemon trusts no client to have checked anything.
Result<Admitted> admit(Request request, const Owner& owner, const SchedulerSettings& settings,
                       const Inventory& inventory);

}  // namespace jw
