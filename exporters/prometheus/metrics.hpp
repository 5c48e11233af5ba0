#pragma once
// Private to this directory: it includes prometheus-cpp.

#include <prometheus/metric_family.h>

#include "exporters/prometheus/snapshot.hpp"

namespace jw {

/// Every series of docs/metrics.md. `ended` are the jobs whose last values are still shown.
std::vector<prometheus::MetricFamily> metrics_of(const Snapshot& snapshot,
                                                 const std::vector<JobReadings>& ended);

}  // namespace jw
