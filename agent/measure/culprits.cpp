#include "agent/measure/culprits.hpp"

#include <algorithm>
#include <cmath>

namespace jw {
namespace {

constexpr std::size_t most_named = 3;

struct Group {
    const ProcessLoad* busiest = nullptr;
    int processes = 0;
    int threads = 0;
    double lasting = 0;  // busy threads that the sweep found alive
    double passing = 0;  // and those that were gone by then
};

Culprit culprit_of(const Comm& name, const Group& group) {
    Culprit culprit{.name = printable(name), .processes = group.processes, .threads = group.threads};
    if (group.busiest != nullptr) culprit.pid = group.busiest->pid;
    if (group.passing > group.lasting) {
        culprit.short_lived = true;
        culprit.threads = static_cast<int>(std::lround(group.passing + group.lasting));
        if (group.threads == group.processes) culprit.processes = culprit.threads;
    }
    return culprit;
}

}  // namespace

std::vector<Culprit> find_culprits(const JobLoad& load) {
    if (load.sample.cpu && load.ended * 2 > load.sample.cpu->busy.value_or(0)) return {};
    std::map<Comm, Group> groups;
    for (const ProcessLoad& process : load.processes) {
        if (process.busy_threads.empty()) continue;
        Group& group = groups[process.name];
        if (group.busiest == nullptr || process.busy > group.busiest->busy) group.busiest = &process;
        ++group.processes;
        group.threads += static_cast<int>(process.busy_threads.size());
        group.lasting += process.busy;
    }
    for (const auto& [name, busy] : load.short_lived) groups[name].passing = busy;

    std::vector<Culprit> culprits;
    for (const auto& [name, group] : groups) {
        if (group.lasting + group.passing >= 0.5) culprits.push_back(culprit_of(name, group));
    }
    std::ranges::stable_sort(culprits, std::greater{}, &Culprit::threads);
    culprits.resize(std::min(culprits.size(), most_named));
    return culprits;
}

std::vector<MemoryHolder> find_memory_holders(const JobLoad& load) {
    std::vector<MemoryHolder> holders;
    for (const ProcessLoad& process : load.processes) {
        const Bytes size = process.resident_heap + process.resident_shared;
        if (size >= mib(4)) holders.push_back({printable(process.name), process.pid, size});
    }
    std::ranges::stable_sort(holders, std::greater{}, &MemoryHolder::size);
    holders.resize(std::min(holders.size(), most_named));
    return holders;
}

}  // namespace jw
