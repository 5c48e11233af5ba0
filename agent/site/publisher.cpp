#include "agent/site/publisher.hpp"

#include "agent/launch/fields.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "agent/wire/codec.hpp"
#include "agent/wire/messages.hpp"

namespace jw {
namespace {

constexpr int most_in_flight = 8;
constexpr Duration write_deadline = 30s;
constexpr Duration longest_pause = 5min;

}  // namespace

Publisher::Publisher(Services& services) : services_(services) {
    for (const JobKey key : services_.store.unpublished().value_or({})) waiting_[key] = {};
}

void Publisher::offer(const Job& job) {
    if (job.has_ended()) news_.erase(job.key);
    if (services_.settings.agent.verdict_dir.empty() || !job.started) return;
    if (!job.has_ended()) {
        if (job.steps.empty() && job.findings.empty() && job.reason == Reason::none) return;
        const std::string news =
            fmt::format("{} {} {}", job.steps.size(), job.findings.size(), name_of(job.reason));
        if (std::exchange(news_[job.key], news) == news) return;
    }
    if (!waiting_.contains(job.key)) best_effort(services_.store.mark_unpublished(job.key, true));
    waiting_[job.key].changed_since = true;
    tick();
}

void Publisher::tick() {
    if (services_.settings.agent.verdict_dir.empty()) return;
    // The newest first: they are the ones that users are asking about.
    std::vector<JobKey> due;
    for (auto entry = waiting_.rbegin();
         entry != waiting_.rend() && in_flight_ + std::ssize(due) < most_in_flight; ++entry) {
        if (!entry->second.in_flight && entry->second.due <= now()) due.push_back(entry->first);
    }
    for (const JobKey key : due) write(key);
}

void Publisher::write(JobKey key) {
    const AgentSettings& agent = services_.settings.agent;
    Waiting& waiting = waiting_.at(key);
    waiting.in_flight = true;
    waiting.changed_since = false;
    ++in_flight_;
    auto job = services_.store.job(key);
    if (!job || (job->ended && wall_now() - *job->ended > std::max<Duration>(agent.keep_verdicts, 1h))) {
        written(key, std::string());
        return;
    }
    job->custody.reset();
    Fields order;
    order.add(job->owner).add("directory", agent.verdict_dir).add("id", job->id).add("node", job->node);
    order.add("text", encode(VerdictFile{.job = *job})).add_number("keep", agent.keep_verdicts.count());
    services_.children->run("publish", {.arguments = {services_.helper, "publish"}}, order.bytes(),
                            write_deadline,
                            [this, key](const Result<std::string>& outcome) { written(key, outcome); });
}

void Publisher::written(JobKey key, const Result<std::string>& outcome) {
    Waiting& waiting = waiting_.at(key);
    waiting.in_flight = false;
    --in_flight_;
    if (!outcome) {
        waiting.due = now() + std::min<Duration>(1s * (1 << std::min(waiting.failures++, 10)), longest_pause);
        if (last_complaint_ != Instant{} && now() - last_complaint_ < longest_pause) return;
        last_complaint_ = now();
        log(Level::warning, "a verdict is not published yet: " + outcome.error().message());
    } else if (!waiting.changed_since) {
        waiting_.erase(key);
        best_effort(services_.store.mark_unpublished(key, false));
    }
}

}  // namespace jw
