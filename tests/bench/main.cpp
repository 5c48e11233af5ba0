// What jobwarden costs, each figure beside its peer in the same run. Usage: bench [PART...]

#include <csignal>
#include <filesystem>

#include "agent/base/names.hpp"
#include "tests/bench/bench.hpp"

namespace jw::test {

void report(std::string_view work, const std::string& result, std::string_view target,
            std::optional<bool> met) {
    fmt::print("| {} | {} | {}{} |\n", work, result, target, !met ? "" : *met ? ": met" : ": **missed**");
    static_cast<void>(std::fflush(stdout));
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values.at(values.size() / 2);
}

double milliseconds_of(const std::function<void()>& work) {
    const Instant began = now();
    work();
    return ratio(now() - began, 1ms);
}

Duration cpu_time_of(Pid pid) {
    clockid_t clock{};
    timespec time{};
    if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0)
        throw std::runtime_error("a process has gone");
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

Bytes kib_in(Pid pid, const std::string& file, const std::string& key) {
    return kib(keyed_number(slurp(fmt::format("/proc/{}/{}", pid, file)), key).value());
}

Scratch::Scratch() {
    if (::mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

Daemon::Daemon(const std::string& settings, const std::function<void(const std::string&)>& prepare) {
    const std::string& at = directory.path;
    spit(at + "/settings.toml",
         fmt::format("agent.socket = '{0}/socket'\nagent.state_dir = '{0}'\nagent.listen = '127.0.0.1:0'\n"
                     "scheduler.enabled = true\npolicy.strays.action = 'observe'\n{1}",
                     at, settings));
    if (prepare) prepare(at);
    process_.emplace(Words{"jobwarden", "--config", at + "/settings.toml"}, std::nullopt, at + "/log");
    await("the daemon", [&] {
        if (!process_->running()) throw std::runtime_error(slurp(at + "/log"));
        return slurp(at + "/log").find("is ready") != std::string::npos;
    });
}

Daemon::~Daemon() {
    for (const char* order : {"cancel", "wait"}) {
        for (const std::string& job : jobs_)
            run({"agentctl", "--socket", directory.path + "/socket", order, job});
    }
    process_->end(SIGTERM);
}

std::string Daemon::ctl(Words arguments) const {
    arguments.insert(arguments.begin(), {"agentctl", "--socket", directory.path + "/socket"});
    const Ran ran = run(arguments);
    if (ran.status != 0) throw std::runtime_error(ran.err);
    return ran.out;
}

std::string Daemon::submit(const std::string& command, Words options) const {
    options.insert(options.begin(), {"submit", "--parsable", "-D", directory.path, "-o", "out",
                                     "--open-mode=append", "--wrap", command});
    return jobs_.emplace_back(trim(ctl(options)));
}

std::string Daemon::metrics_url() const {
    const std::string status = ctl({"status"});
    return std::string(split(std::string_view(status).substr(status.find("http://")), "\n").front());
}

}  // namespace jw::test

int main(int argc, char** argv) {
    using namespace jw::test;
    using Part = std::pair<std::string, void (*)()>;
    const Words chosen(argv + 1, argv + argc);
    try {
        if (::geteuid() != 0) throw std::runtime_error("it takes root, for eBPF, cgroups and Slurm");
        fmt::print("| Work | Result | Target |\n|---|---|---|\n");
        for (const auto& [name, part] :
             {Part{"watching", bench_watching}, Part{"intrusion", bench_intrusion}, Part{"jobs", bench_jobs},
              Part{"history", bench_history}, Part{"queue", bench_queue}, Part{"recorder", bench_recorder}}) {
            if (chosen.empty() || jw::contains(chosen, name)) part();
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "bench: {}\n", error.what());
        return 1;
    }
}
