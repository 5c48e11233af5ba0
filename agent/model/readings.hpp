#pragma once
// What sensors report: the kernel's raw totals. Rates are derived in one place, the Ledger.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/units.hpp"
#include "agent/model/evidence.hpp"

namespace jw {

/// A task's name as the kernel keeps it: chosen by the user, and not yet printable.
using Comm = std::array<char, 16>;
Comm to_comm(std::string_view name);
std::string printable(const Comm& name);

struct ThreadReading {
    JobKey job{};  // none: it belongs to no job
    Pid pid = 0;
    Pid tid = 0;
    Uid uid = 0;
    int cpu = 0;

    bool blocked = false;
    Instant started{};
    Duration ran{};
    Duration waited{};
    Bytes read{};
    Bytes written{};
    Bytes resident_heap{};  // of the whole process, like the rest
    Bytes resident_shared{};
    Comm process_name{};
    int process_threads = 1;
};

/// A job's totals with its dead processes', from a sensor that does not see threads exit.
struct JobTotals {
    Duration ran{};
    Bytes read{};
    Bytes written{};
};

/// It may leave out threads that have slept since the last one, but no process.
struct Sweep {
    static constexpr Duration whole_every = 30s;  // one leaves out none
    Instant at{};
    std::vector<ThreadReading> threads{};
    std::map<JobKey, JobTotals> totals{};
    std::map<JobKey, JobTotals> joined{};  // the part of `totals` that new members brought with them
};

struct ThreadExit {
    ThreadReading thread{};
    Instant at{};
    int fatal_signal = 0;  // set on the last thread of a process that a signal ended
};

struct SignalSent {
    JobKey job{};
    Pid target = 0;
    int signal = 0;
    Instant at{};
    std::optional<Sender> sender{};  // only where a process asked for it
    bool from_kernel = false;
};

struct OomVictim {
    JobKey job{};  // none: the source does not know
    Pid pid = 0;
    std::string name{};
    Bytes heap{};
    Bytes shared{};
    std::optional<bool> node_wide{};  // false: some cgroup reached its limit
    std::string cgroup{};             // the victim's, where known
    std::string full_cgroup{};        // the one that reached its limit, where known
    bool at_own_limit = false;        // that one is known to be the job's, though we do not hold it
    bool at_inner_limit = false;      // or one inside that
    bool bound_to_numa = false;       // only the NUMA nodes that its allocation was allowed had run out
};

/// What a closer look at one process shows.
struct ProcessFacts {
    std::vector<std::string> libraries{};    // the names of its mapped code, the executable's included
    std::vector<std::string> sections{};     // of its executable
    std::map<std::string, int> variables{};  // those in its environment that hold a number
    struct Thread {
        std::string name{};
        std::string started_by{};  // the library that holds its start routine, where that can be told
    };
    std::vector<Thread> busy_threads{};
};

/// What happened between sweeps.
struct Events {
    std::vector<ThreadExit> exits{};
    std::vector<SignalSent> signals{};
    std::vector<OomVictim> victims{};
};

}  // namespace jw
