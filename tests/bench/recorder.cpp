// The flight recorder's size, on what a real daemon recorded.

#include <thread>

#include "agent/store/recording.hpp"
#include "tests/bench/bench.hpp"

namespace jw::test {

void bench_recorder() {
    const Daemon daemon(
        "agent.interval = '100ms'\nscheduler.bind = false\nscheduler.topology = 'numa:1(memory=8GiB) core:3 "
        "pu:1'\npolicy.threads.action = 'observe'\n");
    for (const char* workload : {"spin 16", "sleepers 100 50 1", "heap 10"})
        daemon.submit(fmt::format("exec workload {}", workload));
    std::this_thread::sleep_for(30s);
    daemon.ctl({"replay", "--config", "/dev/null"});
    std::vector<Clip> clips;
    must(must(Recording::open(daemon.directory.path + "/recording.db", Database::Access::read))
             .play({}, [&](const Clip& clip) {
                 if (clip.samples.size() > 250) clips.push_back(clip);
             }));

    Recording copies = must(Recording::open(daemon.directory.path + "/copies.db", Database::Access::write));
    double samples = 0;
    for (int copy = 0; copy < 500; ++copy) {
        for (const Clip& clip : clips) {
            must(copies.append(clip, wall_now()));
            samples += static_cast<double>(clip.samples.size());
        }
    }
    const double each = must(copies.size()).real() / samples;
    report("recording a spinning, a waking and an idle job",
           fmt::format("{:.1f} bytes a sample: {} a job and day", each, format_size(Bytes{86400} * each)));
}

}  // namespace jw::test
