#pragma once

#include <memory>
#include <string>

#include "agent/batch/batch.hpp"
#include "agent/site/publisher.hpp"
#include "agent/site/site.hpp"
#include "exporters/prometheus/exporter.hpp"

namespace jw {

/// Wires the parts together, and drives them from the loop.
class Daemon {
public:
    /// Until TERM or INT. `settings_path` is read again on HUP.
    static Result<> run(const Settings& settings, const std::string& settings_path);

    Services& services() { return services_; }
    Guard& guard() { return *guard_; }
    Batch& batch() { return *batch_; }

    [[nodiscard]] NodeStatus status() const;
    [[nodiscard]] std::vector<LoginCase> login_cases() const;

    /// Whether this node takes jobs of its own, and if not, why.
    [[nodiscard]] Result<> scheduling() const;

private:
    Daemon(Services services, std::string settings_path);
    Result<> assemble(std::int64_t open_files);
    Result<> start_exporter();
    Result<> serve();
    [[nodiscard]] NodeState state() const;
    void tick();
    void keep_house();
    void publish(Duration tick_time);
    void on_saved(const Job& job);
    void reload();

    Services services_;
    std::string settings_path_;
    std::unique_ptr<Guard> guard_;
    std::unique_ptr<Batch> batch_;
    std::unique_ptr<Site> site_;  // none without root
    std::unique_ptr<Publisher> publisher_;
    std::unique_ptr<Exporter> exporter_;
    std::vector<Limitation> limitations_;
    std::string settings_problem_;
    Snapshot lasting_;  // the part of a snapshot that does not change with each tick

    Loop::Subscription next_tick_;
    Instant last_housekeeping_{};
    Instant last_busy_{};
};

/// The topology that the scheduler hands out.
Result<Topology> topology_for(const SchedulerSettings& settings);

}  // namespace jw
