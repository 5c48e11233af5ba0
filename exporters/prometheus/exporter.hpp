#pragma once

#include <memory>
#include <string>

#include "exporters/prometheus/snapshot.hpp"

namespace jw {

/// Serves /metrics from its own threads.
class Exporter {
public:
    /// `address` is HOST:PORT; port 0 takes any that is free.
    static Result<std::unique_ptr<Exporter>> start(const std::string& address);
    virtual ~Exporter() = default;

    virtual void publish(Snapshot snapshot) = 0;

    /// Shows an ended job's last values until they have been scraped and `metrics.linger` has passed.
    virtual void retire(JobReadings job) = 0;

    [[nodiscard]] virtual std::string url() const = 0;
};

}  // namespace jw
