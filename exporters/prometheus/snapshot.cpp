#include "exporters/prometheus/snapshot.hpp"

namespace jw {

JobReadings JobReadings::of(const Job& job, JobSummary summary) {
    const bool counted = job.latest && job.latest->cpu;
    return {.summary = std::move(summary),
            .cpu_time = job.usage.cpu_time,
            .demand_time = job.usage.demand_time,
            .threads = counted ? std::optional(job.latest->cpu->threads) : std::nullopt,
            .time_limit = job.request.time_limit,
            .read = job.usage.read,
            .written = job.usage.written,
            .actions = rungs_of(job.steps, false)};
}

}  // namespace jw
