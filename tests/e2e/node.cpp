#include "tests/e2e/node.hpp"

#include <sys/mount.h>
#include <sys/stat.h>

#include <filesystem>
#include <iostream>

#include "agent/base/text.hpp"
#include "topology/discover.hpp"

namespace jw::test {
namespace {

namespace fs = std::filesystem;

std::size_t occurrences(const std::string& text, const std::string& word) {
    return (text.size() - replace_all(text, word, "").size()) / word.size();
}

std::string toml_duration(Duration time) {
    return fmt::format("'{}ms'", time / 1ms);
}

}  // namespace

void Node::SetUp() {
    JW_NEEDS(!mode.root || ::geteuid() == 0, "root, for eBPF and cgroups");
    const auto machine = discover_topology();
    JW_NEEDS(machine && machine->cores.size() >= 2, "two cores");
    cpus = CpuSet({*machine->cores[0].cpus.begin(), *machine->cores[1].cpus.begin()});
    beat = guest() ? 3s : 1s;
    directory = "/var/tmp/jobwarden-test-XXXXXX";  // not /tmp, which may be memory
    ASSERT_NE(::mkdtemp(directory.data()), nullptr);
    ::chmod(directory.c_str(), 01777);
}

void Node::TearDown() {
    if (directory.empty()) return;
    const bool was_started = fs::exists(path("state/jobs.db"));
    if (was_started && !(daemon && daemon->running())) launch();
    if (was_started) {
        ::kill(daemon->pid(), SIGCONT);
        if (HasFailure()) std::cerr << ctl({"status"}).out;
        for (const Json& job : query({"jobs"})) {
            if (HasFailure()) std::cerr << ctl({"report", job["job"]}).out;
            if (job["scheduler"] == "jobwarden") cancel(job["job"]);
        }
        EXPECT_TRUE(fs::is_empty(path("state/spool"))) << "a job's spool, and so its cgroup, was left behind";
        EXPECT_EQ(daemon->end(SIGTERM), 0);
    }
    if (HasFailure()) std::cerr << "--- the daemon's log\n" << log();
    for (const std::string& mount : mounts) ::umount2(mount.c_str(), MNT_DETACH);
    fs::remove_all(directory);
}

std::optional<Uid> Node::daemon_user() const {
    return mode.root ? std::nullopt : std::optional(nobody);
}

Words Node::variables() const {
    Words all{"JOBWARDEN_SOCKET=" + path("agent.sock"), "HOME=" + directory};
    all.insert(all.end(), more_variables.begin(), more_variables.end());
    return all;
}

void Node::configure(const Keys& changes, const std::string& more_toml) {
    Keys keys{{"agent.socket", quote(path("agent.sock"))},
              {"agent.state_dir", quote(path("state"))},
              {"agent.listen", "'off'"},
              {"agent.interval", guest() ? "'1s'" : "'250ms'"},
              {"agent.sensor", mode.root ? quote(name_of(mode.sensor)) : "'auto'"},
              {"agent.cgroups", mode.cgroups || !mode.root ? "'auto'" : "'off'"},
              {"scheduler.enabled", "true"},
              // Strays on this machine are no business of a test's.
              {"policy.strays.action", guest() ? "" : "'observe'"},
              {"policy.kill_grace", toml_duration(beat)},
              {"policy.threads.action", "'kill'"},
              {"policy.threads.warn_after", toml_duration(beat)},
              {"policy.threads.throttle_after", toml_duration(2 * beat)},
              {"policy.threads.kill_after", toml_duration(3 * beat)}};
    for (const auto& [key, value] : changes) keys[key] = value;
    std::string text;
    for (const auto& [key, value] : keys) {
        if (!value.empty()) text += fmt::format("{} = {}\n", key, value);
    }
    spit(path("settings.toml"), text + more_toml);
}

void Node::start(const Keys& changes, const std::string& more_toml) {
    configure(changes, more_toml);
    launch();
}

Words Node::daemon_command() const {
    Words command = prefix;
    command.insert(command.end(),
                   {"taskset", "-c", cpus.str(), program("jobwarden"), "--config", path("settings.toml")});
    return command;
}

void Node::launch() {
    const std::size_t earlier = occurrences(log(), "is ready");
    daemon.emplace(daemon_command(), daemon_user(), path("daemon.log"), variables());
    await("the daemon to be ready", [&] {
        if (!daemon->running()) throw std::runtime_error("the daemon exited:\n" + log());
        return occurrences(log(), "is ready") > earlier;
    });
}

void Node::stop(int signal) {
    daemon->end(signal);
}

void Node::reload() {
    const auto reloads = [&] {
        return occurrences(log(), "settings reloaded") + occurrences(log(), "keeping the old");
    };
    const std::size_t earlier = reloads();
    ::kill(daemon->pid(), SIGHUP);
    await("the reload", [&] { return reloads() > earlier; });
}

Ran Node::ctl(const Words& arguments, std::optional<Uid> user) {
    Words command{program("agentctl")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command,
               user                          ? user
               : arguments.at(0) == "submit" ? daemon_user()
                                             : std::nullopt,
               variables());
}

Json Node::query(Words arguments, std::optional<Uid> user) {
    arguments.emplace_back("--json");
    const Ran ran = ctl(arguments, user);
    if (ran.status != 0) throw std::runtime_error("agentctl " + join(arguments, " ") + ": " + ran.err);
    return Json::parse(ran.out);
}

std::string Node::submit(const std::string& command, Words options, std::optional<Uid> user) {
    options.insert(options.begin(),
                   {"submit", "--parsable", "-D", directory, "-o", "%j.out", "--wrap", command});
    const Ran ran = ctl(options, user);
    if (ran.status != 0) throw std::runtime_error("submit: " + ran.err);
    return std::string(trim(ran.out));
}

std::string Node::submit_ready(const std::string& command, const Words& options, int count) {
    std::string job = submit(command, options);
    await("job " + job + " to be ready",
          [&] { return occurrences(output(job), "ready\n") >= static_cast<std::size_t>(count); });
    return job;
}

std::string Node::advice(const std::string& job) {
    return join(strings(verdict(job)["advice"]), "\n");
}

Json Node::row(const std::string& job) {
    for (const Json& listed : query({"jobs", "--all"})) {
        if (listed["job"] == job) return listed;
    }
    throw std::runtime_error("job " + job + " is not listed");
}

Json Node::ending(const std::string& job) {
    Background waiter({program("agentctl"), "wait", job}, {}, "/dev/null", variables());
    await("job " + job + " to end", [&] { return !waiter.running(); });
    return verdict(job);
}

void Node::cancel(const std::string& job) {
    EXPECT_EQ(ctl({"cancel", job}).status, 0);
    ending(job);
}

Pid Node::pid_in(const std::string& file) {
    await(file, [&] { return slurp(path(file)).ends_with('\n'); });
    return std::stoi(slurp(path(file)));
}

void Node::watch_for(const std::string& job, Duration time) {
    const double until = row(job)["run_time_s"].get<double>() + to_seconds(time);
    await("job " + job + " to be watched", [&] {
        const Json listed = row(job);
        return listed["run_time_s"] >= until ||
               (listed["state"] != "running" && listed["state"] != "pending");
    });
}

void Node::await_action(const std::string& job, const std::string& action) {
    await("job " + job + " to get to " + action,
          [&] { return contains(strings(verdict(job)["actions"]), action); });
}

void Node::await_finding(const std::string& job, const std::string& finding) {
    await("job " + job + " to be found " + finding,
          [&] { return contains(strings(row(job)["findings"]), finding); });
}

Json Node::expect_spared(const std::string& job, Duration longer) {
    watch_for(job, 4 * beat + longer);
    Json found = verdict(job);
    EXPECT_EQ(found["state"], "running") << found.dump(2);
    EXPECT_THAT(strings(found["actions"]), IsEmpty()) << found.dump(2);
    EXPECT_THAT(strings(found["findings"]), Not(Contains("thread_oversubscription")));
    EXPECT_THAT(strings(found["findings"]), Not(Contains("memory_overuse")));
    return found;
}

std::string Node::scrape() {
    return run({"curl", "--silent", "--noproxy", "*", query({"status"})["metrics_url"]}).out;
}

std::optional<double> Node::metric(const std::string& page, const std::string& series) {
    for (const std::string_view line : split(page, "\n")) {
        if (line.starts_with(series)) return parse_number<double>(line.substr(line.rfind(' ') + 1));
    }
    return std::nullopt;
}

}  // namespace jw::test
