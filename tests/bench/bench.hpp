#pragma once

#include <optional>

#include "agent/base/text.hpp"
#include "agent/os/system.hpp"
#include "tests/support/process.hpp"

namespace jw::test {

/// A line of the table. Without `met`, it has no target.
void report(std::string_view work, const std::string& result, std::string_view target = "",
            std::optional<bool> met = {});

double median(std::vector<double> values);
double milliseconds_of(const std::function<void()>& work);

/// Of all its threads, without its children.
Duration cpu_time_of(Pid pid);
Bytes kib_in(Pid pid, const std::string& file, const std::string& key);

/// A directory on a real disk, which goes with this.
struct Scratch {
    Scratch();
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    std::string path = "/var/tmp/jobwarden-bench-XXXXXX";
};

/// The real daemon, with its defaults but for `settings`. Its jobs end with it.
class Daemon {
public:
    explicit Daemon(const std::string& settings = "",
                    const std::function<void(const std::string&)>& prepare = {});
    ~Daemon();
    Daemon(const Daemon&) = delete;
    Daemon& operator=(const Daemon&) = delete;

    /// Returns what it printed.
    std::string ctl(Words arguments) const;
    std::string submit(const std::string& command, Words options = {}) const;
    [[nodiscard]] std::string metrics_url() const;
    [[nodiscard]] Pid pid() const { return process_->pid(); }

    Scratch directory;

private:
    std::optional<Background> process_;
    mutable Words jobs_;
};

void bench_watching();
void bench_intrusion();
void bench_jobs();
void bench_history();
void bench_queue();
void bench_recorder();

}  // namespace jw::test
