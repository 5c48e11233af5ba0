#include "agent/confine/enclosure.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <set>

#include "agent/os/system.hpp"

namespace jw {
namespace {

constexpr int most_stop_rounds = 20;

}  // namespace

std::vector<ProcessStat> Enclosure::family() const {
    if (orphans_.empty() && !is_alive(root_)) return {};
    const std::vector<ProcessStat> all = list_processes().value_or({});
    const ProcessTree tree(all);
    std::vector<const ProcessStat*> members = tree.descendants(root_);
    for (const ProcessId orphan : orphans_) {
        const ProcessStat* process = tree.find(orphan);
        if (process == nullptr || contains(members, process)) continue;
        members.push_back(process);
        for (const ProcessStat* child : tree.descendants(orphan)) {
            if (!contains(members, child)) members.push_back(child);
        }
    }
    std::vector<ProcessStat> found;
    found.reserve(members.size());
    for (const ProcessStat* process : members) found.push_back(*process);
    return found;
}

std::vector<ProcessStat> Enclosure::processes() const {
    std::vector<ProcessStat> found = family();
    std::set<Pid> known{root_.pid};
    for (const ProcessStat& process : found) known.insert(process.id.pid);

    // A pid that is in the cgroup both before and after we identify it was not reused in between.
    std::vector<ProcessStat> candidates;
    for (const Pid pid : cgroup_.processes()) {
        if (known.contains(pid)) continue;
        if (auto process = read_stat(pid)) candidates.push_back(std::move(*process));
    }
    if (candidates.empty()) return found;
    const std::vector<Pid> members = cgroup_.processes();
    for (ProcessStat& process : candidates) {
        if (std::ranges::binary_search(members, process.id.pid)) found.push_back(std::move(process));
    }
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
    const Pid root_group = read_stat(root_.pid).value_or(ProcessStat{}).group;
    std::set<Pid> stopped;
    std::set<Pid> groups;
    for (int round = 0; round < most_stop_rounds; ++round) {
        const std::size_t before = stopped.size();
        const std::vector<ProcessStat> found = processes();
        for (const ProcessStat& process : found) {
            if (!stopped.insert(process.id.pid).second) continue;
            // A signal to a group reaches children forked since the list was read. A job has sessions of its
            // own.
            const bool own_group =
                process.group > 1 && process.group != root_group && groups.insert(process.group).second;
            if (send_signal(process.id, SIGSTOP) && own_group) ::kill(-process.group, SIGSTOP);
        }
        if (stopped.size() == before) return;
    }
}

void Enclosure::kill() const {
    if (!cgroup_.write("cgroup.kill", "1")) {
        const auto freezer = cgroup_.freezer();
        if (!freezer || !cgroup_.write(freezer->file, freezer->value)) stop_all();
        signal_all(SIGKILL);
        if (freezer) best_effort(cgroup_.write(freezer->file, freezer->previous));
        return;
    }
    signal_all(SIGKILL);  // any that left the cgroup
}

Restraint Enclosure::plan_cpu_throttle(int cpus, const CpuSet& onto, const CpuSet& allowed) const {
    return cgroup_.cpu_quota(cpus).value_or(Restraint{.affinity = onto, .previous_affinity = allowed});
}

Restraint Enclosure::plan_memory_hold(Bytes limit) const {
    return cgroup_.memory_brake(limit).value_or(Restraint{.pause = true});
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

std::vector<Pid> Enclosure::threads() const {
    std::vector<Pid> all;
    for (const ProcessStat& process : processes()) {
        const std::vector<Pid> tids = list_threads(process.id.pid);
        all.insert(all.end(), tids.begin(), tids.end());
    }
    return all;
}

Result<> Enclosure::narrow(const CpuSet& onto) {
    Result<> outcome;
    std::map<Pid, CpuSet> chosen;
    for (const Pid tid : threads()) {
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
    for (const Pid tid : threads()) {
        if (affinity_of(tid).maybe() != restraint.affinity)
            continue;  // it has made a choice of its own since
        const auto own = own_affinity_.find(tid);
        best_effort(
            set_affinity(tid, own == own_affinity_.end() ? restraint.previous_affinity : own->second));
    }
    own_affinity_.clear();
}

}  // namespace jw
