// A scheduling pass over a long queue, on a node of 384 threads that has room for backfill but for a
// reservation.

#include <random>

#include "agent/sched/queue.hpp"
#include "tests/bench/bench.hpp"
#include "topology/discover.hpp"

namespace jw::test {
namespace {

double pass_ms(int waiting) {
    const Topology node = must(load_topology("pack:2 numa:1(memory=512GiB) l3:12 core:8 pu:2"));
    Queue queue(node, {.limits = {.per_user = {.cpus = 384}}});
    std::mt19937 random(1);
    const auto pick = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
    const WallTime now = wall_now();
    std::uint64_t jobs = 0;
    const auto add = [&](int cpus, Duration limit, Duration waited) {
        queue.add(
            Job{.key = JobKey{++jobs},
                .owner = {.uid = static_cast<Uid>(cpus == 384 ? 0 : pick(1, 200))},
                .request = {.partition = "default", .cpus = cpus, .memory = gib(1), .time_limit = limit},
                .submitted = now - waited});
    };
    for (int running = 0; running < 160; ++running) add(2, pick(10, 600) * 1min, 0s);
    queue.pass(now, node.cpus);
    add(384, 1h, 100h);
    for (int job = 1; job < waiting; ++job) add(pick(1, 64), pick(601, 6000) * 1min, pick(0, 20'000) * 1s);

    std::vector<double> times(21);
    std::ranges::generate(times, [&] { return milliseconds_of([&] { queue.pass(now, node.cpus); }); });
    if (queue.waiting() != waiting) throw std::runtime_error("a job passed the reservation");
    return median(times);
}

}  // namespace

void bench_queue() {
    const double tenth = pass_ms(2'000);
    const double whole = pass_ms(20'000);
    report("a scheduling pass over 20,000 jobs on 384 threads", fmt::format("{:.1f} ms", whole),
           "under 10 ms", whole < 10);
    report("the same beside 2,000 jobs", fmt::format("{:.1f} times {:.2f} ms", whole / tenth, tenth),
           "about 10 times, taken as 13", whole <= 13 * tenth);
}

}  // namespace jw::test
