#include "exporters/prometheus/exporter.hpp"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>

#include <deque>
#include <mutex>

#include "exporters/prometheus/metrics.hpp"

namespace jw {
namespace {

/// With nobody scraping, an ended job is not kept for ever.
constexpr Duration wait_for_a_scrape = 10min;

class LastSnapshot final : public prometheus::Collectable {
public:
    void set(Snapshot snapshot) {
        auto next = std::make_shared<const Snapshot>(std::move(snapshot));
        const std::lock_guard lock(mutex_);
        snapshot_.swap(next);
        const MetricsSettings& settings = snapshot_->settings;
        std::erase_if(ended_, [&](const Ended& job) {
            return snapshot_->taken - job.at >=
                   std::max(settings.linger, job.scraped ? 0s : wait_for_a_scrape);
        });
        for (Ended& job : ended_) job.current = true;
        while (std::ssize(ended_) > settings.max_jobs) ended_.pop_front();
    }

    void retire(JobReadings job) {
        const std::lock_guard lock(mutex_);
        ended_.push_back({std::move(job), std::chrono::steady_clock::now()});
    }

    [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
        std::unique_lock lock(mutex_);
        const auto snapshot = snapshot_;
        std::vector<JobReadings> ended;
        ended.reserve(ended_.size());
        for (Ended& job : ended_) {
            ended.push_back(job.readings);
            job.scraped = job.current;
        }
        lock.unlock();
        return snapshot ? metrics_of(*snapshot, ended) : std::vector<prometheus::MetricFamily>{};
    }

private:
    struct Ended {
        JobReadings readings;
        std::chrono::steady_clock::time_point at;
        bool current = false;  // the snapshot no longer shows it as running
        bool scraped = false;
    };

    mutable std::mutex mutex_;
    std::shared_ptr<const Snapshot> snapshot_;
    mutable std::deque<Ended> ended_;
};

class HttpExporter final : public Exporter {
public:
    explicit HttpExporter(const std::string& address)
        : host_(address.substr(0, address.rfind(':'))),
          exposer_({"listening_ports", address, "num_threads", "2", "request_timeout_ms", "5000"}) {
        exposer_.RegisterCollectable(last_);
    }

    void publish(Snapshot snapshot) override { last_->set(std::move(snapshot)); }
    void retire(JobReadings job) override { last_->retire(std::move(job)); }

    [[nodiscard]] std::string url() const override {
        return fmt::format("http://{}:{}/metrics", host_, exposer_.GetListeningPorts().at(0));
    }

private:
    std::string host_;
    std::shared_ptr<LastSnapshot> last_ = std::make_shared<LastSnapshot>();
    prometheus::Exposer exposer_;
};

}  // namespace

Result<std::unique_ptr<Exporter>> Exporter::start(const std::string& address) {
    try {
        return std::unique_ptr<Exporter>(std::make_unique<HttpExporter>(address));
    } catch (const std::exception&) {
        // The web server does not say why.
        return fail("cannot serve metrics on {}", address)
            .with_hint("the port is taken or the address is not this machine's; see agent.listen");
    }
}

}  // namespace jw
