#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "agent/measure/load.hpp"

namespace jw {

/// Turns the kernel's per-thread totals into per-job rates, for either sensor.
///
/// It remembers each thread's last totals. A sweep and an exit both report totals, and each is charged the
/// difference, so no time is counted twice and no counter goes backwards.
class Ledger {
public:
    /// Starts a job's account. One that was `adopted` has a past, which is not charged to its first tick.
    void open(JobKey job, Instant since, bool adopted);

    /// Ends an account, and gives what accrued after the last sweep.
    JobLoad close(JobKey job, Instant now);

    void add(const ThreadExit& exit);

    /// Ends a tick. One longer than `gap` yields samples that are unknown.
    std::map<JobKey, JobLoad> settle(const Sweep& sweep, const std::map<JobKey, Footing>& footings,
                                     Duration gap);

    /// The processes of the last sweep that are in no open account. `job` is the one that they came from, if
    /// any.
    [[nodiscard]] const std::vector<ProcessLoad>& outsiders() const { return outside_.load.processes; }

    [[nodiscard]] std::size_t threads_remembered() const { return threads_.size(); }

private:
    struct Totals {
        Instant started{};
        Instant seen{};
        Duration ran{};
        Duration waited{};
        Bytes read{};
        Bytes written{};
    };
    struct Account {
        Instant since{};
        bool adopted = false;
        Duration wanted_busily{};
        std::array<JobTotals, 2> totals{};  // of the last two sweeps
        JobLoad load{};
        CpuSample cpu{};
        std::unordered_map<Pid, std::size_t> process_index{};
    };

    Share charge(const ThreadReading& thread, Instant at, Account* account);
    static void list(Account& account, const Share& share, Duration elapsed);
    static bool reconcile(Account& account, const JobTotals& totals, const JobTotals& joined,
                          Duration elapsed);
    static JobLoad finish(Account& account, Instant at, bool known, bool threads_known);

    std::unordered_map<Pid, Totals> threads_;
    std::unordered_map<JobKey, Account> accounts_;
    Account outside_;
    struct Departed {
        ThreadReading thread;  // stands for them all
        Duration ran{};
        Duration wanted_busily{};
    };
    std::map<std::pair<JobKey, int>, Departed> departed_;  // this tick's exits, by job and CPU
    Instant last_sweep_{};
    Instant sweep_before_last_{};
    Instant last_pruned_{};
};

}  // namespace jw
