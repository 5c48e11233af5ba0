#pragma once

#include "agent/site/foreign_jobs.hpp"
#include "agent/site/logins.hpp"
#include "agent/site/strays.hpp"

namespace jw {

/// All on this node that jobwarden did not start. It takes root.
struct Site {
    Site(Services& services, Guard& guard, Topology machine)
        : discovery(services),
          slurm(services),
          jobs(services, guard, discovery, slurm, std::move(machine)),
          strays(services, guard, discovery, slurm),
          logins(services, guard, discovery) {}

    /// After the guard's. Jobs first: what they do not claim may be a stray.
    void tick(const CpuSet& online) {
        jobs.tick();
        strays.tick(online);
        logins.tick(online);
    }

    Discovery discovery;
    SlurmLink slurm;
    ForeignJobs jobs;
    Strays strays;
    Logins logins;
};

}  // namespace jw
