#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/text.hpp"
#include "agent/model/job.hpp"

namespace jw {

/// KEY=VALUE entries, each ended by a NUL: what the daemon and its helpers tell each other. It keeps the
/// helper small, and any version of either side can read the other's, since keys are only ever added.
class Fields {
public:
    Fields() = default;
    explicit Fields(std::string bytes) : bytes_(std::move(bytes)) {}

    Fields& add(std::string_view key, std::string_view value);
    Fields& add(std::string_view key, const std::vector<std::string>& values);
    Fields& add_number(std::string_view key, std::int64_t value) { return add(key, std::to_string(value)); }
    Fields& add(const Owner& owner);
    Fields& add(const Restraint& restraint);
    Fields& add_processes(std::string_view key, const std::vector<ProcessId>& processes);

    [[nodiscard]] std::vector<std::string> all(std::string_view key) const;
    [[nodiscard]] std::string text(std::string_view key) const;
    [[nodiscard]] std::optional<std::int64_t> number(std::string_view key) const {
        return parse_number<std::int64_t>(text(key));
    }
    [[nodiscard]] CpuSet cpus(std::string_view key) const { return CpuSet::parse(text(key)).value_or({}); }

    /// An error without both ids: a missing uid must never read as root's.
    [[nodiscard]] Result<Owner> owner() const;
    [[nodiscard]] Restraint restraint() const;
    [[nodiscard]] std::vector<ProcessId> processes(std::string_view key) const;

    [[nodiscard]] const std::string& bytes() const { return bytes_; }

private:
    std::string bytes_;
};

}  // namespace jw
