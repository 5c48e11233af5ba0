#include "agent/explain/diagnosis.hpp"

#include <algorithm>

#include "agent/base/text.hpp"

namespace jw {
namespace {

using Checks = std::vector<Check>;

void check_kernel(const HostFacts& host, Checks& checks) {
    if (!host.has_btf) {
        checks.push_back({Area::kernel, Health::degraded,
                          "Linux " + host.kernel + " has no BTF, which eBPF needs",
                          "boot a kernel that was built with CONFIG_DEBUG_INFO_BTF=y"});
    } else if (host.locked_down) {
        checks.push_back({Area::kernel, Health::degraded, "the kernel's lockdown forbids eBPF to read tasks",
                          "boot with lockdown=integrity in place of lockdown=confidentiality"});
    } else {
        checks.push_back({Area::kernel, Health::ok, "Linux " + host.kernel + ", with BTF"});
    }
}

void check_daemon(const HostFacts& host, const NodeStatus& node, Checks& checks) {
    const bool current = node.version == host.version;
    checks.push_back({Area::daemon, current ? Health::ok : Health::degraded,
                      fmt::format("jobwarden {} runs on {}{}", node.version, node.node,
                                  current ? "" : ", but agentctl is " + host.version),
                      current ? "" : "sudo systemctl restart jobwarden"});
    if (host.settings_problem.empty() && !node.settings_problem.empty()) {
        checks.push_back({Area::settings, Health::failed,
                          "the last reload was refused: " + node.settings_problem,
                          "sudo jobwarden --check-config && sudo systemctl reload jobwarden"});
    }
    if (node.lost_events > 0) {
        checks.push_back(
            {Area::sensor, Health::degraded,
             fmt::format("{} events were lost, so some jobs look smaller than they are", node.lost_events),
             "find the job that forks or signals without pause: agentctl top"});
    }
    if (!node.discovery_problem.empty())
        checks.push_back({Area::discovery, Health::failed, node.discovery_problem,
                          "describe the scheduler's cgroups in a [[layout]] table: man jobwarden.toml"});
    if (!node.store_problem.empty())
        checks.push_back({Area::store, Health::failed, node.store_problem, "df -h " + node.state_dir});
    if (!node.drained.empty())
        checks.push_back({Area::scheduler, Health::degraded, "the node is drained: " + node.drained,
                          "sudo agentctl resume"});
    if (node.unpublished > 0)
        checks.push_back({Area::verdicts, Health::degraded,
                          fmt::format("{} have yet to reach {}", node.unpublished, node.verdict_dir),
                          "sudo install -d -m 1777 " + node.verdict_dir});
    for (const Limitation& limit : node.limitations)
        checks.push_back({limit.area, Health::degraded, limit.text, limit.fix});
}

/// The line of each area that has nothing to complain of.
Checks all_well(const NodeStatus& node) {
    const Stance& stance = node.stance;
    const bool passive =
        std::max({stance.threads, stance.memory, stance.io, stance.strays, stance.logins}) == Rung::observe;
    const bool local = node.metrics_url.starts_with("http://127.");
    return {{Area::settings, Health::ok, node.settings_file.empty() ? "the defaults" : node.settings_file},
            {Area::sensor, Health::ok, "eBPF, with every hook"},
            {Area::cgroups, Health::ok, node.cgroups + ", with the cpuset, cpu and memory controllers"},
            {Area::discovery, Health::ok,
             node.schedulers.empty() ? "no other scheduler has been seen"
                                     : "found " + join(node.schedulers, ", ")},
            {Area::store, Health::ok, node.state_dir},
            {Area::verdicts, Health::ok,
             node.verdict_dir.empty() ? "kept on this node only" : "published in " + node.verdict_dir},
            {Area::metrics, Health::ok,
             node.metrics_url.empty() ? "off" : node.metrics_url + (local ? ", for this node only" : "")},
            {Area::scheduler, Health::ok, node.scheduling ? "on" : "off"},
            {Area::policy, Health::ok,
             passive ? "it only observes; to act, copy a profile over the settings: man jobwarden"
                     : fmt::format("threads: {}, memory: {}, I/O: {}, strays: {}, logins: {}",
                                   name_of(stance.threads), name_of(stance.memory), name_of(stance.io),
                                   name_of(stance.strays), name_of(stance.logins))}};
}

}  // namespace

std::vector<Check> diagnose(const HostFacts& host, const Result<NodeStatus>& node) {
    Checks checks;
    check_kernel(host, checks);
    if (!host.settings_problem.empty())
        checks.push_back({Area::settings, Health::failed, host.settings_problem,
                          "correct it, then run jobwarden --check-config"});
    if (node) {
        check_daemon(host, *node, checks);
        for (const Check& fine : all_well(*node)) {
            if (std::ranges::find(checks, fine.area, &Check::area) == checks.end()) checks.push_back(fine);
        }
    } else {
        checks.push_back({Area::daemon, Health::failed, node.error().with_hint("").message(),
                          host.has_unit ? "sudo systemctl enable --now jobwarden" : "sudo jobwarden &"});
    }
    std::ranges::stable_sort(checks, {}, &Check::area);
    return checks;
}

}  // namespace jw
