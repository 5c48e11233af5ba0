#include "agent/sched/queue.hpp"

#include "topology/placement.hpp"

namespace jw {

Result<> Queue::check(const Request& request) const {
    if (request.cpus > topology_.cpus.size()) {
        return fail("the job asks for {} CPUs, but this node has {}", request.cpus, topology_.cpus.size());
    }
    if (request.memory > topology_.memory) {
        return fail("the job asks for {} of memory, but this node has {}",
                    format_size(request.memory.value_or(Bytes{})), format_size(topology_.memory));
    }
    return {};
}

void Queue::enqueue(JobKey job, const Request& request) {
    waiting_[job] = {.cpus = request.cpus, .memory = request.memory.value_or(Bytes{})};
}

void Queue::occupy(JobKey job, const Allocation& allocation) {
    running_[job] = {allocation.cpus, allocation.memory.value_or(Bytes{}), allocation.cpuset};
}

void Queue::release(JobKey job) {
    waiting_.erase(job);
    running_.erase(job);
}

std::vector<Grant> Queue::dispatch(const CpuSet& online) {
    std::vector<Grant> grants;
    while (!waiting_.empty()) {
        auto& [job, claim] = *waiting_.begin();
        if (claim.memory > free_memory()) break;
        const auto cpuset = place(topology_, free_cpus() & online, claim.cpus);
        if (!cpuset) break;
        claim.cpuset = *cpuset;
        grants.push_back({job, *cpuset});
        running_.insert(waiting_.extract(waiting_.begin()));
    }
    return grants;
}

CpuSet Queue::free_cpus() const {
    std::vector<int> taken;
    for (const auto& [job, claim] : running_)
        taken.insert(taken.end(), claim.cpuset.begin(), claim.cpuset.end());
    return topology_.cpus - CpuSet(std::move(taken));
}

Bytes Queue::free_memory() const {
    Bytes left = topology_.memory;
    for (const auto& [job, claim] : running_) left = left - claim.memory;
    return left;
}

}  // namespace jw
