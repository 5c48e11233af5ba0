#include "agent/cgroup/tree.hpp"

#include <algorithm>

#include "agent/base/text.hpp"

namespace jw {
namespace {

struct Controller {
    std::string_view name;
    std::string_view without;
};

constexpr std::array wanted{
    Controller{"cpuset", "jobs are bound by affinity, which they can widen"},
    Controller{"cpu", "jobs are throttled by affinity"},
    Controller{"memory", "memory is read from /proc, and a spike between two ticks goes unnoticed"},
    Controller{"hugetlb", "huge pages are not counted as a job's memory"}};

bool has_huge_pages() {
    return keyed_number(read_file("/proc/meminfo").value_or(""), "Hugetlb:") > 0U;
}

bool is_wanted(std::string_view controller) {
    return std::ranges::find(wanted, controller, &Controller::name) != wanted.end();
}

Result<> write_to(const std::string& directory, const std::string& file, std::string_view value) {
    const Directory opened = JW_TRY(Directory::open(directory));
    return opened.write(file, value);
}

/// A new v1 cpuset is empty, and takes no process until it is given CPUs and memory.
Result<> inherit_cpuset(const std::string& path) {
    const Directory directory = JW_TRY(Directory::open(path));
    if (!directory.has("cpuset.effective_cpus")) return {};
    for (const std::string file : {"cpuset.cpus", "cpuset.mems"}) {
        const std::string value = JW_TRY(directory.read("../" + file));
        JW_TRY(directory.write(file, value));
    }
    return {};
}

}  // namespace

Result<std::unique_ptr<CgroupTree>> CgroupTree::create(const std::vector<Hierarchy>& hierarchies,
                                                       const std::string& name, bool with_devices) {
    std::unique_ptr<CgroupTree> tree(new CgroupTree);
    for (const Hierarchy& hierarchy : hierarchies) {
        if (std::ranges::any_of(hierarchy.controllers, is_wanted) ||
            contains(hierarchy.controllers, "freezer") ||
            (with_devices && contains(hierarchy.controllers, "devices"))) {
            JW_TRY(tree->plant_v1(hierarchy, name));
        }
    }
    if (!tree->bases_.empty()) return tree;
    const auto unified = std::ranges::find_if(hierarchies, &Hierarchy::is_v2);
    if (unified == hierarchies.end()) return fail("no cgroup file system is mounted");
    JW_TRY(tree->plant_v2(*unified, name));
    return tree;
}

Result<> CgroupTree::plant_v1(const Hierarchy& hierarchy, const std::string& name) {
    const std::string base = hierarchy.own + "/" + name;
    JW_TRY(make_directories(base, 0755));
    bases_.push_back(base);
    controllers_.insert(controllers_.end(), hierarchy.controllers.begin(), hierarchy.controllers.end());
    if (contains(hierarchy.controllers, "cpuset")) v1_cpusets_ = base;
    return inherit_cpuset(base);
}

Result<> CgroupTree::plant_v2(const Hierarchy& hierarchy, const std::string& name) {
    v2_ = true;
    const Directory own = JW_TRY(Directory::open(hierarchy.own));
    const std::string base = hierarchy.own + "/" + name;
    JW_TRY(make_directories(base, 0755));
    bases_.push_back(base);

    // But for the root, a cgroup has either processes or controllers for its children. We move nobody else.
    const std::string members = own.read("cgroup.procs").value_or("");
    if (own.has("cgroup.type") && !members.empty()) {
        shared_ = trim(members) != std::to_string(::getpid());
        if (shared_) return {};
        JW_TRY(make_directories(base + "/agent", 0755));
        JW_TRY(write_to(base + "/agent", "cgroup.procs", "0"));
        left_ = hierarchy.own;
    }
    for (const Controller& controller : wanted) {
        const std::string change = fmt::format("+{}", controller.name);
        if (own.write("cgroup.subtree_control", change) && write_to(base, "cgroup.subtree_control", change)) {
            controllers_.emplace_back(controller.name);
        }
    }
    return {};
}

CgroupTree::~CgroupTree() {
    if (!left_.empty()) {
        const auto base = Directory::open(bases_.front());
        if (!base || base->list(Directory::Only::directories).value_or({}).size() > 1) return;
        for (const std::string& controller : controllers_) {
            best_effort(base->write("cgroup.subtree_control", "-" + controller));
            best_effort(write_to(left_, "cgroup.subtree_control", "-" + controller));
        }
        best_effort(write_to(left_, "cgroup.procs", "0"));
        ::rmdir((bases_.front() + "/agent").c_str());
    }
    for (const std::string& base : bases_) ::rmdir(base.c_str());
}

std::vector<Limitation> CgroupTree::limitations() const {
    std::vector<Limitation> all;
    if (shared_) {
        all.push_back({Area::cgroups,
                       "the daemon shares its cgroup with other processes, so jobs get no controllers",
                       "start it in one of its own: sudo systemctl start jobwarden"});
    }
    for (const Controller& controller : wanted) {
        if (has(controller.name) || (controller.name == "hugetlb" && !has_huge_pages())) continue;
        all.push_back(
            {Area::cgroups, fmt::format("no {} controller: {}", controller.name, controller.without),
             shared_
                 ? ""
                 : fmt::format("boot with cgroup_enable={}, or delegate it to the daemon", controller.name)});
    }
    return all;
}

std::vector<std::string> CgroupTree::paths_of(const std::string& name) const {
    std::vector<std::string> paths;
    paths.reserve(bases_.size());
    for (const std::string& base : bases_) paths.push_back(fmt::format("{}/{}", base, name));
    return paths;
}

Result<> CgroupTree::refill_cpusets() const {
    return v1_cpusets_.empty() ? Result<>{} : inherit_cpuset(v1_cpusets_);
}

Result<Cgroup> CgroupTree::make(const std::string& name) const {
    const std::vector<std::string> paths = paths_of(name);
    JW_TRY(Cgroup::open(paths).remove());  // one left by a crash would bring its counters along
    for (const std::string& path : paths) JW_TRY(make_directories(path, 0755));
    JW_TRY(refill_cpusets());
    if (!v1_cpusets_.empty()) JW_TRY(inherit_cpuset(v1_cpusets_ + "/" + name));
    return Cgroup::open(paths);
}

}  // namespace jw
