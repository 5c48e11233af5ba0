#pragma once

#include <map>
#include <vector>

#include "agent/base/cpuset.hpp"
#include "agent/model/readings.hpp"

namespace jw {

/// A thread's part in a tick.
struct Share {
    const ThreadReading* thread;
    Duration ran;
    Duration wanted_busily;  // zero unless it was busy
};

/// What one process did in a tick.
struct ProcessLoad {
    JobKey job{};
    Pid pid = 0;
    Uid uid = 0;
    Comm name{};
    double use = 0;
    double busy = 0;
    std::vector<Pid> busy_threads{};
    Bytes resident_heap{};
    Bytes resident_shared{};
};

/// What one job did in a tick.
struct JobLoad {
    Sample sample{};  // with the CPU and I/O figures filled in
    Duration ran{};   // these four are what the tick adds to the job's counters, gaps included
    Duration wanted{};
    Bytes read{};
    Bytes written{};
    std::vector<ProcessLoad> processes{};
    std::map<Comm, double> short_lived{};  // busy threads that exited young in the tick, by process name
    double ended = 0;                      // and those that exited after a longer life
    std::vector<ProcessLoad> crowders{};   // others on its CPUs, when they matter; `use` is their use there
};

/// Where a job runs.
struct Footing {
    int cpus = 0;
    CpuSet usable{};
    bool throttled = false;
};

}  // namespace jw
