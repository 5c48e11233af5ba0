#pragma once

#include "agent/base/cpuset.hpp"
#include "agent/os/fd.hpp"
#include "agent/script/wishes.hpp"

namespace jw {

/// The CPUs of one step. The job's other steps keep off them while this lives.
struct StepCpus {
    int tasks = 1;
    int cpus_each = 1;
    std::vector<CpuSet> of_task{};  // empty ones are not bound
    Fd locks{};
};

/// From the wishes and the job's variables. Unless it may `overlap`, it waits for other steps to free enough.
Result<StepCpus> claim_cpus(const Wishes& wishes, bool overlap);

}  // namespace jw
