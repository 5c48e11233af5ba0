#include "agent/explain/story.hpp"

#include <algorithm>

namespace jw {
namespace {

/// A kill on one node is a plain cancellation or a failure on all the others.
int gravity(const Job& job) {
    constexpr std::array causes{Reason::thread_oversubscription, Reason::memory_limit,
                                Reason::node_out_of_memory, Reason::io_limit};
    // A node that only heard of an OOM kill from the scheduler has no evidence of memory.
    if (contains(causes, job.reason)) return job.evidence.memory || !job.evidence.oom ? 4 : 3;
    if (!std::ranges::all_of(job.evidence.deaths, &Death::is_routine)) return 2;
    return job.steps.empty() && job.findings.empty() ? 0 : 1;
}

}  // namespace

Story tell_story(std::vector<Job> records, std::string source) {
    const WallTime latest_submission = std::ranges::max(records, {}, &Job::submitted).submitted;
    std::vector<Job> kept;
    for (Job& record : records) {
        // Nodes' clocks differ a little, and a job's steps need not overlap.
        const bool earlier_run =
            record.ended && *record.ended + 1min < latest_submission && record.scheduler_state == "PENDING";
        const bool reused_id = record.ended && *record.ended + 24h < latest_submission;
        if (!earlier_run && !reused_id && std::ranges::find(kept, record.node, &Job::node) == kept.end())
            kept.push_back(std::move(record));
    }
    std::ranges::stable_sort(kept, {}, [](const Job& job) {
        return std::pair(-gravity(job), job.ended.value_or(WallTime::max()));
    });
    return {kept.front(), {kept.begin() + 1, kept.end()}, std::move(source)};
}

}  // namespace jw
