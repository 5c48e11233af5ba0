#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/loop/loop.hpp"
#include "agent/os/fd.hpp"
#include "agent/os/spawn.hpp"

namespace jw {

/// Reaps every child of the daemon, and runs short commands, bounded in number and time.
class Children {
public:
    /// Gets what the command printed, or why it failed.
    using Done = std::function<void(const Result<std::string>&)>;

    /// SIGCHLD must be blocked.
    static Result<std::unique_ptr<Children>> create(Loop& loop);

    /// `done` runs once, on the loop. A command that passes `deadline` is killed with its process group. It
    /// keeps its place among those of its `kind` until it is really gone, so stuck ones cannot pile up.
    void run(const std::string& kind, Command command, std::string_view input, Duration deadline,
             const Done& done);

private:
    struct Child {
        std::string kind;
        Fd output;
        Done done;
        Loop::Subscription deadline;
    };

    explicit Children(Loop& loop) : loop_(loop) {}
    Result<> start(const std::string& kind, Command command, std::string_view input, Duration deadline,
                   const Done& done);
    void reap();

    Loop& loop_;
    std::map<Pid, Child> running_;
    Loop::Subscription signal_;
};

}  // namespace jw
