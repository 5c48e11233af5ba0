#include "agent/confine/enclosure.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <set>

#include "agent/os/system.hpp"

namespace jw {
namespace {

constexpr int most_stop_rounds = 20;

std::vector<Pid> threads_of(const std::vector<ProcessStat>& processes) {
    std::vector<Pid> all;
    for (const ProcessStat& process : processes) {
        const std::vector<Pid> tids = list_threads(process.id.pid);
        all.insert(all.end(), tids.begin(), tids.end());
    }
    return all;
}

}  // namespace

bool Enclosure::is_root(Pid pid) const {
    return std::ranges::find(roots_, pid, &ProcessId::pid) != roots_.end();
}

void Enclosure::add_root(ProcessId root) {
    std::erase_if(roots_, [&](ProcessId old) { return old == root || !is_alive(old); });
    roots_.push_back(root);
}

std::vector<ProcessStat> Enclosure::family() const {
    if (orphans_.empty() && std::ranges::none_of(roots_, is_alive)) return {};
    const std::vector<ProcessStat> all = list_processes().value_or({});
    const ProcessTree tree(all);
    std::vector<ProcessStat> found;
    std::set<Pid> known;
    const auto add = [&](const ProcessStat* process) {
        const bool is_new = process != nullptr && known.insert(process->id.pid).second;
        if (is_new) found.push_back(*process);
        return is_new;
    };
    for (const ProcessId root : roots_) std::ranges::for_each(tree.descendants(root), add);
    for (const ProcessId orphan : orphans_) {
        if (add(tree.find(orphan))) std::ranges::for_each(tree.descendants(orphan), add);
    }
    return found;
}

std::vector<ProcessStat> Enclosure::members() const {
    std::vector<ProcessStat> found = family();
    std::set<Pid> known;
    for (const ProcessStat& process : found) known.insert(process.id.pid);

    // A pid that is in the cgroup both before and after we identify it was not reused in between.
    std::vector<ProcessStat> candidates;
    for (const Pid pid : cgroup_.processes()) {
        if (known.contains(pid)) continue;
        if (auto process = read_stat(pid)) candidates.push_back(std::move(*process));
    }
    const std::vector<Pid> after = candidates.empty() ? std::vector<Pid>{} : cgroup_.processes();
    for (ProcessStat& process : candidates) {
        if (std::ranges::binary_search(after, process.id.pid)) found.push_back(std::move(process));
    }
    return found;
}

std::vector<ProcessStat> Enclosure::processes() const {
    std::vector<ProcessStat> found = members();
    std::erase_if(found, [&](const ProcessStat& process) {
        return is_root(process.id.pid) || (is_spared_ && is_spared_(process));
    });
    return found;
}

bool Enclosure::has_processes() const {
    return !cgroup_.processes().empty() ||
           (!orphans_.empty() &&
            std::ranges::any_of(family(), [](const ProcessStat& process) { return process.state != 'Z'; }));
}

void Enclosure::signal_all(int signal) const {
    for (const ProcessStat& process : processes()) send_signal(process.id, signal);
}

int Enclosure::terminate() const {
    int alive = 0;
    for (const ProcessStat& process : processes()) {
        if (send_signal(process.id, SIGTERM) && !process.exiting) ++alive;
        send_signal(process.id, SIGCONT);
    }
    return alive;
}

void Enclosure::stop_all() const {
    std::set<Pid> stopped;
    std::set<Pid> groups{0, 1};
    for (const ProcessId root : roots_) groups.insert(read_stat(root.pid).value_or(ProcessStat{}).group);
    for (int round = 0; round < most_stop_rounds; ++round) {
        const std::size_t before = stopped.size();
        const std::vector<ProcessStat> found = processes();
        for (const ProcessStat& process : found) {
            if (!stopped.insert(process.id.pid).second) continue;
            // A signal to a group reaches children forked since the list was read. A job has sessions of its
            // own.
            const bool own_group = !is_spared_ && groups.insert(process.group).second;
            if (send_signal(process.id, SIGSTOP) && own_group) ::kill(-process.group, SIGSTOP);
        }
        if (stopped.size() == before) return;
    }
}

void Enclosure::kill() const {
    const bool killed = !is_spared_ && cgroup_.write("cgroup.kill", "1");
    const auto freezer = killed || is_spared_ ? std::nullopt : cgroup_.freezer();
    const bool frozen = freezer && cgroup_.write(freezer->file, freezer->value);
    if (!killed && !frozen) stop_all();
    signal_all(SIGKILL);  // after cgroup.kill, for any that left the cgroup
    if (frozen) best_effort(cgroup_.write(freezer->file, freezer->previous));
}

Restraint Enclosure::plan_cpu_throttle(int cpus, const CpuSet& onto) const {
    if (auto quota = cgroup_.cpu_quota(cpus)) return *quota;
    Restraint restraint{.affinity = onto};
    for (const ProcessStat& process : processes()) {
        restraint.previous_affinity = restraint.previous_affinity | affinity_of(process.id.pid).value_or({});
    }
    return restraint;
}

Restraint Enclosure::plan_memory_hold(Bytes limit) const {
    if (auto brake = cgroup_.memory_brake(limit)) return *brake;
    return (is_spared_ ? std::nullopt : cgroup_.freezer()).value_or(Restraint{.pause = true});
}

Result<> Enclosure::apply(const Restraint& restraint) {
    if (restraint.pause) {
        stop_all();
        return {};
    }
    if (restraint.file.empty()) return narrow(restraint.affinity);
    // Writing a quota refills it, so an unchanged one is left alone.
    if (cgroup_.read(restraint.file).value_or("") == restraint.value) return {};
    return cgroup_.write(restraint.file, restraint.value);
}

Result<> Enclosure::undo(const Restraint& restraint) {
    if (restraint.pause) {
        signal_all(SIGCONT);
    } else if (restraint.file.empty()) {
        widen(restraint);
    } else if (cgroup_.has(restraint.file)) {
        return cgroup_.write(restraint.file, restraint.previous);
    }
    return {};
}

Result<> Enclosure::narrow(const CpuSet& onto) {
    Result<> outcome;
    std::map<Pid, CpuSet> chosen;
    for (const Pid tid : threads_of(processes())) {
        if (auto earlier = own_affinity_.extract(tid)) chosen.insert(std::move(earlier));
        const auto current = affinity_of(tid);
        if (!current || onto.includes(*current)) continue;
        chosen[tid] = *current;
        const auto moved = set_affinity(tid, onto);
        if (!moved && moved.error().code != ESRCH) outcome = moved;
    }
    own_affinity_ = std::move(chosen);
    return outcome;
}

void Enclosure::widen(const Restraint& restraint) {
    // A spared process may have inherited the narrow mask.
    for (const Pid tid : threads_of(members())) {
        if (affinity_of(tid).maybe() != restraint.affinity)
            continue;  // it has made a choice of its own since
        const auto own = own_affinity_.find(tid);
        best_effort(
            set_affinity(tid, own == own_affinity_.end() ? restraint.previous_affinity : own->second));
    }
    own_affinity_.clear();
}

}  // namespace jw
