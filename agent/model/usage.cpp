#include "agent/model/usage.hpp"

#include <algorithm>

namespace jw {
namespace {

std::optional<double> rate(Duration amount, Duration over) {
    if (over <= 0s) return std::nullopt;
    return ratio(amount, over);
}

Duration scaled(Duration time, double factor) {
    return from_seconds(to_seconds(time) * factor);
}

Span part_of(const Span& span, double share) {
    return {.length = scaled(span.length, share),
            .measured = scaled(span.measured, share),
            .demand_measured = scaled(span.demand_measured, share),
            .ran = scaled(span.ran, share),
            .wanted = scaled(span.wanted, share),
            .wanted_busily = scaled(span.wanted_busily, share),
            .memory_peak = span.memory_peak};
}

}  // namespace

Span Span::of(const Sample& sample) {
    Span span{.length = sample.elapsed, .memory_peak = sample.memory};
    if (!sample.cpu) return span;
    span.measured = sample.elapsed;
    span.ran = scaled(sample.elapsed, sample.cpu->use);
    if (!sample.cpu->demand || !sample.cpu->busy) return span;
    span.demand_measured = sample.elapsed;
    span.wanted = scaled(sample.elapsed, *sample.cpu->demand);
    span.wanted_busily = scaled(sample.elapsed, *sample.cpu->busy);
    return span;
}

void Span::add(const Span& other) {
    length += other.length;
    measured += other.measured;
    demand_measured += other.demand_measured;
    ran += other.ran;
    wanted += other.wanted;
    wanted_busily += other.wanted_busily;
    memory_peak = std::max(memory_peak, other.memory_peak);
}

std::optional<double> Span::use() const {
    return rate(ran, measured);
}

std::optional<double> Span::demand() const {
    return rate(wanted, demand_measured);
}

std::optional<double> Span::busy() const {
    return rate(wanted_busily, demand_measured);
}

void Timeline::add(const Span& span) {
    if (spans.empty() || spans.back().length >= resolution) spans.emplace_back();
    spans.back().add(span);
    if (spans.size() <= capacity) return;
    spans = resample(capacity / 2);
    resolution = spans.front().length;
}

void Timeline::cut(Duration length) {
    for (Duration excess = total().length - length; excess > 0s && !spans.empty(); spans.pop_back()) {
        Span& last = spans.back();
        const Duration dropped = std::min(excess, last.length - last.measured);
        last.length -= dropped;
        excess -= dropped;
        if (last.length > 0s) return;
    }
}

Span Timeline::total() const {
    Span sum;
    for (const Span& span : spans) sum.add(span);
    return sum;
}

std::vector<Span> Timeline::resample(std::size_t count) const {
    std::vector<Span> stretches(count);
    const Duration step = total().length / static_cast<long>(count) + 1ns;
    Duration at{};
    for (const Span& span : spans) {
        for (const Duration end = at + span.length; at < end;) {
            const auto index = at / step;
            const Duration until = std::min(end, step * (index + 1));
            stretches.at(static_cast<std::size_t>(index)).add(part_of(span, ratio(until - at, span.length)));
            at = until;
        }
    }
    return stretches;
}

void Usage::add(const Sample& sample) {
    timeline.add(Span::of(sample));
    if (!sample.cpu) return;
    peak_busy = std::max(peak_busy, sample.cpu->busy.value_or(0));
    peak_threads = std::max(peak_threads, sample.cpu->threads);
    peak_blocked = std::max(peak_blocked, sample.cpu->blocked);
}

void Usage::add(const MemoryUse& memory) {
    if (!memory_at_peak || memory.held() >= memory_at_peak->held()) memory_at_peak = memory;
    cache_peak = std::max(cache_peak, memory.cache);
}

std::optional<Bytes> Usage::memory_needed() const {
    if (!memory_at_peak) return std::nullopt;
    // The cgroup's mark covers all processes at once; RSS covers one, and includes its mapped files.
    return std::max(memory_at_peak->held(), kernel_peak ? *kernel_peak - cache_peak : largest_process);
}

double Usage::sustained_use() const {
    double highest = 0;
    for (const Span& span : timeline.spans) highest = std::max(highest, span.use().value_or(0));
    return highest;
}

}  // namespace jw
