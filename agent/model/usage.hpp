#pragma once

#include <optional>
#include <vector>

#include "agent/model/sample.hpp"

namespace jw {

/// A stretch of a job's life.
struct Span {
    Duration length{};
    Duration measured{};         // the part in which use was known
    Duration demand_measured{};  // the part in which demand and busy were known
    Duration ran{};
    Duration wanted{};
    Duration wanted_busily{};
    std::optional<Bytes> memory_peak{};

    static Span of(const Sample& sample);
    void add(const Span& other);

    [[nodiscard]] std::optional<double> use() const;
    [[nodiscard]] std::optional<double> demand() const;
    [[nodiscard]] std::optional<double> busy() const;
};

/// A job's whole life in a bounded number of spans, which double in length as it grows.
struct Timeline {
    static constexpr std::size_t capacity = 96;

    std::vector<Span> spans{};
    Duration resolution{};

    void add(const Span& span);

    /// Drops unmeasured time from the end, for a job that turns out to have ended at `length`.
    void cut(Duration length);

    [[nodiscard]] Span total() const;

    /// The same life cut into `count` equal stretches.
    [[nodiscard]] std::vector<Span> resample(std::size_t count) const;
};

/// What a job has used so far.
struct Usage {
    Timeline timeline{};
    Duration cpu_time{};
    Duration demand_time{};
    double peak_busy = 0;
    int peak_threads = 0;
    int peak_blocked = 0;
    std::optional<MemoryUse> memory_at_peak{};
    Bytes cache_peak{};
    std::optional<Bytes> kernel_peak{};  // the cgroup's own mark: misses no spike, but includes cache
    Bytes largest_process{};             // the kernel's high-water RSS among its processes
    Bytes read{};
    Bytes written{};

    void add(const Sample& sample);
    void add(const MemoryUse& memory);

    /// The most memory that the job may have needed, spikes between ticks included.
    [[nodiscard]] std::optional<Bytes> memory_needed() const;

    /// The highest use that it kept up for a whole span.
    [[nodiscard]] double sustained_use() const;
};

}  // namespace jw
