// A look-up among a million stored jobs.

#include <random>

#include "agent/store/store.hpp"
#include "tests/bench/bench.hpp"

namespace jw::test {

void bench_history() {
    constexpr int stored = 1'000'000;
    const Daemon daemon("", [](const std::string& directory) {
        Store store = must(Store::open(directory + "/jobs.db"));
        Job job{.state = JobState::killed,
                .reason = Reason::time_limit,
                .started = wall_now(),
                .ended = wall_now(),
                .run_time = 1h};
        must(store.together([&]() -> Result<> {
            for (int count = 0; count < stored; ++count) {
                job.key = JobKey::none;
                job.id.clear();
                JW_TRY(store.add(job, nullptr));
            }
            return {};
        }));
    });
    std::mt19937 random(1);
    std::vector<double> times(21);
    std::ranges::generate(times, [&] {
        return milliseconds_of([&] { daemon.ctl({"why-killed", std::to_string(1 + random() % stored)}); });
    });
    report("`why-killed` among a million stored jobs", fmt::format("{:.1f} ms", median(times)), "under 50 ms",
           median(times) < 50);
}

}  // namespace jw::test
