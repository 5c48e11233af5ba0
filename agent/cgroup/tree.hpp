#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/cgroup/cgroup.hpp"
#include "agent/cgroup/mounts.hpp"
#include "agent/model/limitation.hpp"

namespace jw {

/// The daemon's own subtree, beneath the cgroup that it was started in or one delegated to it. It holds the
/// jobs' cgroups, and is removed with the daemon unless jobs live on in it.
class CgroupTree {
public:
    static Result<std::unique_ptr<CgroupTree>> create(const std::vector<Hierarchy>& hierarchies,
                                                      const std::string& name, bool with_devices);
    ~CgroupTree();
    CgroupTree(const CgroupTree&) = delete;
    CgroupTree& operator=(const CgroupTree&) = delete;

    [[nodiscard]] bool is_v2() const { return v2_; }

    [[nodiscard]] bool has(std::string_view controller) const { return contains(controllers_, controller); }

    /// What jobs will have to do without.
    [[nodiscard]] std::vector<Limitation> limitations() const;

    /// The directories that make() creates for `name`.
    [[nodiscard]] std::vector<std::string> paths_of(const std::string& name) const;

    /// A v1 cpuset forgets a CPU that was offline. This gives the top of the tree all CPUs again.
    Result<> refill_cpusets() const;

    Result<Cgroup> make(const std::string& name) const;

private:
    CgroupTree() = default;
    Result<> plant_v1(const Hierarchy& hierarchy, const std::string& name);
    Result<> plant_v2(const Hierarchy& hierarchy, const std::string& name);

    bool v2_ = false;
    std::vector<std::string> bases_;
    std::vector<std::string> controllers_;
    std::string v1_cpusets_;  // the base in that hierarchy
    std::string left_;        // v2: the cgroup that the daemon had to move out of
    bool shared_ = false;     // v2: it has other processes, so it cannot hand controllers down
};

}  // namespace jw
