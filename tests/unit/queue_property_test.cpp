// Seeded workloads. The invariants are worked out from the job records alone, apart from the queue's own
// books.

#include <random>

#include "tests/unit/desk.hpp"

namespace jw {
namespace {

constexpr const char* rules = R"(
[resource.licence]
count = 3
[[device]]
name = "gpu"
type = "a"
count = 2
[[device]]
name = "gpu"
type = "b"
[account.lab]
users = ["ann", "bo"]
[partition.main]
default = true
per_user.cpus = 12
per_group.running_jobs = 4
[partition.strict]
order = "arrival"
backfill = false
total.memory = "10G"
[partition.owned]
guaranteed_cpus = 4
max_reservation = "2h"
)";

class Workload {
public:
    Workload(unsigned seed, const std::string& toml)
        : desk(seed % 2 == 0 ? "numa:1(memory=16GiB) pack:2 core:4 pu:2"
                             : "numa:1(memory=16GiB) pack:2 core:8 pu:1",
               toml),
          random_(seed) {}

    /// Moves to the next event. Jobs end by their limits at the latest.
    void advance(bool with_arrivals, const std::function<std::string()>& options) {
        WallTime next = desk.now + (with_arrivals ? pick(0, 20) : 120) * 1min;
        for (const auto& [ref, job] : desk.jobs) {
            if (job.state != JobState::running) continue;
            if (!ends_.contains(ref)) ends_[ref] = *job.started + *job.request.time_limit * pick(1, 4) / 4;
            next = std::min(next, ends_[ref]);
        }
        desk.now = next;
        for (const auto& [ref, end] : ends_) {
            if (end <= next && desk.jobs.at(ref).state == JobState::running)
                desk.close(ref, pick(0, 5) == 0 ? JobState::failed : JobState::completed);
        }
        if (with_arrivals && pick(0, 1) == 0)
            best_effort(desk.try_submit(
                options(), *std::array{&ann, &bo, &cy}.at(static_cast<std::size_t>(pick(0, 2)))));
    }

    std::string plain() {
        return fmt::format("-n {} -t {} --mem {}G", pick(0, 4) == 0 ? pick(1, 12) : pick(1, 3), pick(5, 240),
                           pick(1, 6));
    }

    std::string anything() {
        const auto last = desk.jobs.rbegin();
        const std::string earlier =
            desk.jobs.empty() || last->second.array ? "" : "-d afterok:" + last->first.str();
        const std::array<std::string, 14> extras{"-p strict",
                                                 "-p owned",
                                                 "-L licence:2",
                                                 "--gres gpu",
                                                 "--gres gpu:a:2",
                                                 "--gres gpu:b",
                                                 "-a 1-4%2",
                                                 "--time-min 5",
                                                 "--max-tasks 12",
                                                 "-b now+1hour",
                                                 "-d singleton",
                                                 earlier,
                                                 "--exclusive -p owned",
                                                 ""};
        std::string options = plain();
        for (int i = 0; i < 2; ++i) options += " " + extras.at(static_cast<std::size_t>(pick(0, 13)));
        return options;
    }

    Desk desk;

private:
    int pick(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

    std::mt19937 random_;
    std::map<JobRef, WallTime> ends_;
};

/// What the running jobs hold, but for those whose limits are up by `at`.
std::map<std::string, long> held_at(const Desk& desk, WallTime at) {
    std::map<std::string, long> held;
    for (const auto& [ref, job] : desk.jobs) {
        if (job.state != JobState::running || *job.started + *job.request.time_limit <= at) continue;
        const std::string& partition = job.request.partition;
        const auto gigabytes = static_cast<long>(job.allocation.memory->count >> 30U);
        for (const int cpu : job.allocation.cpuset) ++held[fmt::format("one cpu {}", cpu)];
        for (const std::string& device : job.allocation.devices) ++held["one " + device];
        for (const Amount& amount : job.request.resources) held[amount.name] += amount.count;
        held["cpus"] += job.allocation.cpus;
        held["memory"] += gigabytes;
        held[partition + " memory"] += gigabytes;
        held[fmt::format("{} cpus of {}", partition, job.owner.name)] += job.allocation.cpus;
        ++held[fmt::format("{} jobs of {}", partition, job.owner.gid)];
        if (job.task) ++held["tasks of " + JobRef{job.task->job}.str()];
    }
    return held;
}

void check_nothing_is_granted_twice_or_past_a_cap(const Desk& desk) {
    const std::vector<std::pair<std::string, long>> limits{
        {"one", 1},        {"memory", 16},   {"licence", 3},        {"gpu", 3},
        {"main cpus", 12}, {"main jobs", 4}, {"strict memory", 10}, {"tasks", 2}};
    for (const auto& [what, count] : held_at(desk, desk.now)) {
        for (const auto& [kind, most] : limits) {
            if (what.starts_with(kind)) ASSERT_LE(count, most) << what;
        }
    }
}

void check_reservations_still_fit(const Desk& desk) {
    for (const auto& [ref, job] : desk.jobs) {
        const auto standing = desk.queue->standing(ref);
        if (!standing || !standing->reserved) continue;
        auto held = held_at(desk, standing->expected_start.value());
        ASSERT_LE(held["cpus"] + job.request.cpus, 16) << ref.str();
        ASSERT_LE(held["memory"] + static_cast<long>(job.request.memory->count >> 30U), 16) << ref.str();
        for (const Amount& amount : job.request.resources)
            ASSERT_LE(held[amount.name] + amount.count, 3) << ref.str();
    }
}

std::string spelled(const Decisions& decisions) {
    std::string text;
    for (const Grant& grant : decisions.grants)
        text +=
            fmt::format("{} on {} with {}; ", grant.job.str(), grant.cpuset.str(), join(grant.devices, ","));
    for (const JobRef job : decisions.doomed) text += job.str() + " is doomed; ";
    return text;
}

TEST(QueueInvariants, HoldUnderEveryFeatureAndARestartChangesNoDecision) {
    for (unsigned seed = 1; seed <= 12; ++seed) {
        SCOPED_TRACE(seed);
        const std::string toml = fmt::format("[scheduler]\nreservation_depth = {}\nallocate = '{}'\n{}",
                                             1 + seed % 3, seed % 4 == 0 ? "threads" : "cores", rules);
        Workload steady(seed, toml);
        Workload restarted(seed, toml);
        for (int event = 0; event < 200 || steady.desk.queue->waiting() > 0; ++event) {
            ASSERT_LT(event, 2000) << "a job never starts";
            for (Workload* workload : {&steady, &restarted})
                workload->advance(event < 200, [&] { return workload->anything(); });
            restarted.desk.restart();
            ASSERT_EQ(spelled(steady.desk.pass()), spelled(restarted.desk.pass()));
            ASSERT_NO_FATAL_FAILURE(check_nothing_is_granted_twice_or_past_a_cap(steady.desk));
            ASSERT_NO_FATAL_FAILURE(check_reservations_still_fit(steady.desk));
        }
        EXPECT_GT(steady.desk.jobs.size(), 60U);
    }
}

TEST(QueueInvariants, InOrderOfArrivalNoJobStartsLaterThanItWasFirstPromised) {
    int promises = 0;
    for (unsigned seed = 1; seed <= 10; ++seed) {
        Workload workload(seed, "partition.p.order = 'arrival'");
        Desk& desk = workload.desk;
        std::map<JobRef, WallTime> promised;
        for (int event = 0; event < 300; ++event) {
            workload.advance(true, [&] { return workload.plain(); });
            desk.pass();
            for (const auto& [ref, job] : desk.jobs) {
                const auto standing = desk.queue->standing(ref);
                if (standing && standing->reserved)
                    promises += promised.emplace(ref, standing->expected_start.value()).second ? 1 : 0;
                if (promised.contains(ref))
                    ASSERT_LE(job.started.value_or(desk.now), promised[ref]) << "seed " << seed;
            }
        }
    }
    EXPECT_GT(promises, 100);
}

TEST(QueueInvariants, AWideJobOfAHeavyUserDoesNotStarveInAnEndlessStreamOfShortOnes) {
    Workload workload(1, "");
    Desk& desk = workload.desk;
    desk.finish(desk.submit("-c 16 -t 7-0", cy), 7 * 24h);
    desk.submit("-t 60");
    const std::string wide = desk.submit("-c 16 -t 7-0", cy);
    for (int event = 0; event < 2000 && desk.job(wide).state == JobState::pending; ++event) {
        while (desk.queue->waiting() < 4) must(desk.try_submit("-c 4 -t 10", bo));
        desk.pass();
        workload.advance(false, {});
    }
    EXPECT_TRUE(desk.job(wide).started);
}

}  // namespace
}  // namespace jw
