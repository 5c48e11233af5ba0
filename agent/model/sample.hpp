#pragma once
// What one tick learned about one job. An absent value is unknown, which is not zero.

#include <optional>

#include "agent/base/units.hpp"

namespace jw {

/// Rates over the tick, in CPUs.
struct CpuSample {
    double use = 0;                  // running
    std::optional<double> demand{};  // running, or waiting on a run queue
    std::optional<double> busy{};    // the demand of threads that wanted a CPU half the time or more
    double crowding = 0;             // how far others reached into the job's allocation
    int usable_cpus = 0;             // online CPUs that it may run on
    int busy_cpus = 0;               // CPUs that its busy threads were found on
    int threads = 0;
    int blocked = 0;  // threads in uninterruptible sleep

    bool operator==(const CpuSample&) const = default;
};

/// All that the policy sees, and so all that the flight recorder keeps.
struct Sample {
    Duration elapsed{};
    std::optional<CpuSample> cpu{};
    std::optional<Bytes> memory{};  // a fresh reading of what the kernel cannot drop
    std::optional<Bytes> io_per_second{};
    bool held_back = false;  // we are throttling it for excess use, so `use` says nothing

    bool operator==(const Sample&) const = default;
};

/// Memory by kind. Each page is in one field.
struct MemoryUse {
    Bytes heap{};    // private anonymous pages
    Bytes shared{};  // shared memory that the job has mapped
    Bytes tmpfs{};   // files in /dev/shm and the like
    Bytes kernel{};  // unreclaimable
    Bytes huge{};
    Bytes cache{};  // file cache: shown, and never held against a job

    [[nodiscard]] Bytes held() const { return heap + shared + tmpfs + kernel + huge; }
};

}  // namespace jw
