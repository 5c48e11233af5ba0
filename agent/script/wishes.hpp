#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/model/request.hpp"

namespace jw {

enum class Binding { automatic, none, threads, cores, sockets };

/// What a script and a command line say, in Slurm's terms and without defaults.
struct Wishes {
    using Text = std::optional<std::string>;
    using Count = std::optional<int>;

    WallTime now{};  // what --begin counts from
    Dialect dialect = Dialect::none;

    Text name{};
    Text partition{};
    Text qos{};
    Text account{};
    Text comment{};
    std::optional<Duration> time_limit{};  // zero: unlimited
    std::optional<Duration> time_min{};
    std::optional<WallTime> begin{};

    Count nodes{};  // the least
    Text nodelist{};
    Text exclude{};
    Count ntasks{};
    Count max_tasks{};
    Count ntasks_per_node{};
    Count ntasks_per_gpu{};
    Count cpus_per_task{};
    Count cpus_per_gpu{};
    Count min_cpus{};
    std::optional<Bytes> memory{};
    std::optional<Bytes> memory_per_cpu{};
    std::optional<Bytes> memory_per_gpu{};
    std::optional<Amount> gpus{};
    std::optional<Amount> gpus_per_task{};
    std::vector<Amount> gres{};
    std::vector<Amount> licenses{};
    std::optional<Bytes> tmp{};
    bool exclusive = false;
    bool one_thread_a_core = false;
    bool spread = false;
    bool bind_memory = false;

    Text array{};  // as written
    std::vector<Dependency> dependencies{};
    bool any_dependency = false;
    bool hold = false;
    int nice = 0;
    std::optional<bool> requeue{};
    std::optional<SignalOrder> signal{};
    std::vector<MailType> mail{};
    Text mail_user{};

    Text output{};
    Text error{};
    Text input{};
    bool append = false;
    Text directory{};
    Text exports{};
    Text shell{};
    bool log_in = false;
    bool no_presets = false;
    std::optional<unsigned> umask{};

    // For the command itself.
    Text wrap{};
    Text socket{};
    bool parsable = false;
    bool json = false;
    bool help = false;
    bool quiet = false;
    bool wait = false;
    bool test_only = false;

    // For `run`.
    bool interactive = false;
    bool pty = false;
    std::optional<Duration> immediate{};
    Binding binding = Binding::automatic;
    bool overlap = false;
    bool label = false;
    bool kill_on_bad_exit = false;

    std::vector<std::string> given{};    // the long name of each option that was read
    std::vector<std::string> ignored{};  // what means nothing on one node, as it was spelled
    std::vector<std::string> warnings{};

    void ignore(std::string what) {
        if (!contains(ignored, what)) ignored.push_back(std::move(what));
    }
};

}  // namespace jw
