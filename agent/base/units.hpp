#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "agent/base/result.hpp"

namespace jw {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

/// Time since boot. Every decision uses it, so a jump of the wall clock changes nothing.
struct BootClock {
    using duration = Duration;
};
using Instant = std::chrono::time_point<BootClock, Duration>;

/// For people and for retention only.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

constexpr double to_seconds(Duration time) {
    return std::chrono::duration<double>(time).count();
}
constexpr Duration from_seconds(double seconds) {
    return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}
constexpr double ratio(Duration part, Duration whole) {
    return whole > 0s ? to_seconds(part) / to_seconds(whole) : 0.0;
}

struct Bytes {
    std::uint64_t count = 0;

    [[nodiscard]] constexpr double real() const { return static_cast<double>(count); }
    constexpr auto operator<=>(const Bytes&) const = default;
    constexpr Bytes operator+(Bytes other) const { return {count + other.count}; }
    constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
    /// Stops at zero: two readings of a moving counter can be in either order.
    constexpr Bytes operator-(Bytes other) const { return {count > other.count ? count - other.count : 0}; }
    constexpr Bytes operator*(double factor) const { return {static_cast<std::uint64_t>(real() * factor)}; }
};

constexpr Bytes kib(std::uint64_t n) {
    return {n << 10U};
}
constexpr Bytes mib(std::uint64_t n) {
    return {n << 20U};
}
constexpr Bytes gib(std::uint64_t n) {
    return {n << 30U};
}

/// "500ms", "1.5s", "2m", "1h30m", "7d". The unit is required.
Result<Duration> parse_duration(std::string_view text);

/// "512K", "1.5G", "2GiB", "10MB": all powers of 1024, as in Slurm. The unit is required.
Result<Bytes> parse_size(std::string_view text);

std::string format_duration(Duration time);  // "1m30s"
std::string format_size(Bytes size);         // "1.5 GiB"

}  // namespace jw
