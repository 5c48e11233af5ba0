#pragma once

#include <filesystem>

#include "agent/os/system.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {

/// Ordinary users, who exist only in the guest.
constexpr Uid ann = 2001;
constexpr Uid bo = 2002;

/// For tests that act on the whole node. Their suites' names start with "Guest", which keeps them off the
/// host.
class GuestNode : public Node {
protected:
    void SetUp() override {
        ASSERT_TRUE(guest()) << "this test may harm a real machine; run it through tests/guest/run.sh";
        Node::SetUp();
        cpus = *online_cpus();
        if (slurp("/etc/passwd").find("\nann:") != std::string::npos) return;
        spit("/etc/passwd",
             slurp("/etc/passwd") + "ann:x:2001:2001::/tmp:/bin/sh\nbo:x:2002:2002::/tmp:/bin/sh\n");
        spit("/etc/group", slurp("/etc/group") + "ann:x:2001:\nbo:x:2002:\n");
    }

    /// Makes a cgroup with all that is above it, in each hierarchy that matters, and returns its directories.
    static Words make_cgroup(const std::string& relative) {
        Words made;
        for (const std::string& hierarchy :
             *guest() == "v2" ? Words{""} : Words{"cpu/", "memory/", "freezer/"}) {
            std::filesystem::path at = "/sys/fs/cgroup/" + hierarchy;
            for (const auto& part : std::filesystem::path(relative)) {
                if (*guest() == "v2") spit(at / "cgroup.subtree_control", "+cpuset +cpu +io +memory +pids");
                std::filesystem::create_directory(at /= part);
            }
            made.push_back(at);
        }
        return made;
    }

    /// A command line that runs `command` in that cgroup as `user`.
    static Words inside(const std::string& relative, Uid user, const std::string& command) {
        std::string script;
        for (const std::string& made : make_cgroup(relative))
            script += "echo $$ >'" + made + "/cgroup.procs'; ";
        return {
            "sh", "-c",
            script + fmt::format("exec setpriv --reuid {0} --regid {0} --clear-groups sh -c \"$0\"", user),
            command};
    }

    Json await_job(const std::string& job) {
        await("job " + job + " to be found", [&] {
            return std::ranges::any_of(query({"jobs", "--all"}),
                                       [&](const Json& j) { return j["job"] == job; });
        });
        return row(job);
    }

    void await_state(const std::string& state) {
        await("the node to be " + state, [&] { return query({"status"})["node_state"] == state; });
    }
};

}  // namespace jw::test
