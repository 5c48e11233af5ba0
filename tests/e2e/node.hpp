#pragma once
// A real daemon on a private socket and state directory, driven through the real agentctl.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/cpuset.hpp"
#include "agent/base/units.hpp"
#include "agent/model/terms.hpp"
#include "tests/support/process.hpp"

namespace jw::test {

using Json = nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Settings as dotted keys with TOML values: {"policy.threads.action", "'kill'"}.
using Keys = std::map<std::string, std::string>;

/// The web server takes seconds to stop, so only the tests that scrape have one.
inline const Keys::value_type with_metrics{"agent.listen", "'127.0.0.1:0'"};

/// Two users who exist on every Debian system.
constexpr Uid nobody = 65534;
constexpr Uid games = 5;

inline Words strings(const Json& list) {
    return list.get<Words>();
}

/// One way of running the daemon.
struct Mode {
    std::string name;
    SensorKind sensor = SensorKind::ebpf;
    bool cgroups = true;
    bool root = true;
};
inline const Mode ebpf{"ebpf"};
inline const Mode ebpf_without_cgroups{"ebpf_without_cgroups", SensorKind::ebpf, false};
inline const Mode procfs{"procfs", SensorKind::procfs};
inline const Mode rootless{"rootless", SensorKind::procfs, false, false};

inline std::ostream& operator<<(std::ostream& out, const Mode& mode) {
    return out << mode.name;
}

/// Skips the test without root; in CI, fails it.
#define JW_NEEDS(condition, what)                                     \
    if (!(condition)) {                                               \
        if (::jw::test::in_ci()) FAIL() << "CI must have " << (what); \
        GTEST_SKIP() << "needs " << (what);                           \
    }

/// By default the daemon gets two CPUs of different cores, so that a test means the same on every machine,
/// and a ladder of seconds that ends in a kill.
class Node : public testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    void start(const Keys& changes = {}, const std::string& more_toml = "");
    void configure(const Keys& changes, const std::string& more_toml = "");
    void launch();
    void stop(int signal = SIGTERM);
    void reload();

    Ran ctl(const Words& arguments, std::optional<Uid> user = {});
    Json query(Words arguments, std::optional<Uid> user = {});

    /// `command` is a shell's, in which `workload` and `openmp` are on the path. The output is in ID.out.
    std::string submit(const std::string& command, Words options = {}, std::optional<Uid> user = {});

    /// Submits, and waits until `count` workloads have said that they are ready.
    std::string submit_ready(const std::string& command, const Words& options = {}, int count = 1);

    Json verdict(const std::string& job) { return query({"why-killed", job}); }
    std::string explanation(const std::string& job) { return unwrapped(ctl({"why-killed", job}).out); }
    std::string advice(const std::string& job);
    Json row(const std::string& job);
    Json ending(const std::string& job);
    void cancel(const std::string& job);
    std::string output(const std::string& job) { return slurp(path(job + ".out")); }
    Pid pid_in(const std::string& file);

    /// Waits until the daemon has watched the job for so much longer.
    void watch_for(const std::string& job, Duration time);
    void await_action(const std::string& job, const std::string& action);
    void await_finding(const std::string& job, const std::string& finding);

    /// Past the time when the ladder would have killed it, the job runs untouched. Returns its verdict.
    Json expect_spared(const std::string& job, Duration longer = 0s);

    std::string scrape();
    static std::optional<double> metric(const std::string& page, const std::string& series);

    [[nodiscard]] std::string path(const std::string& name) const { return directory + "/" + name; }
    [[nodiscard]] std::string log() const { return slurp(path("daemon.log")); }
    [[nodiscard]] std::optional<Uid> daemon_user() const;
    [[nodiscard]] Words variables() const;
    [[nodiscard]] Words daemon_command() const;

    Mode mode = ebpf;
    CpuSet cpus;
    std::string directory;
    Duration beat{};  // the ladder warns after 1, throttles after 2, kills after 3
    Words prefix;     // of the daemon's command
    Words more_variables;
    Words mounts;  // to undo
    std::optional<Background> daemon;
};

/// For a suite that runs in several modes.
class NodeIn : public Node, public testing::WithParamInterface<Mode> {
protected:
    void SetUp() override {
        mode = GetParam();
        Node::SetUp();
    }
};

#define JW_IN_MODES(Suite, ...) \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), testing::PrintToStringParamName())

}  // namespace jw::test
