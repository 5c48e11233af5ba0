#include "agent/measure/ledger.hpp"

#include <algorithm>

#include "agent/measure/occupancy.hpp"

namespace jw {
namespace {

/// A sweep skips an exiting thread, whose exit can take this long to be reported if it frees much memory.
constexpr Duration remember_unseen = 1min + Sweep::whole_every;

/// Below this, a rate is mostly the kernel's own rounding.
constexpr Duration shortest_sample = 50ms;

Duration growth(Duration now, Duration before) {
    return std::max(now - before, Duration{});
}

}  // namespace

void Ledger::open(JobKey job, Instant since, bool adopted) {
    accounts_[job] = {.since = since, .adopted = adopted};
}

JobLoad Ledger::close(JobKey job, Instant now) {
    auto account = accounts_.extract(job);
    if (!account) return {};
    // With no sweep to end it, this last stretch adds to the totals but gives no rates.
    return finish(account.mapped(), now, false, false);
}

void Ledger::add(const ThreadExit& exit) {
    const auto account = accounts_.find(exit.thread.job);
    if (account != accounts_.end()) {
        const Share share = charge(exit.thread, exit.at, &account->second);
        Departed& departed =
            departed_.try_emplace({exit.thread.job, exit.thread.cpu}, Departed{exit.thread}).first->second;
        departed.ran += share.ran;
        departed.wanted_busily += share.wanted_busily;
        if (JobLoad& load = account->second.load; share.wanted_busily > 0s) {
            const bool young = exit.thread.started > sweep_before_last_;
            (young ? load.short_lived[exit.thread.process_name] : load.ended) +=
                to_seconds(share.wanted_busily);
        }
    }
    threads_.erase(exit.thread.tid);
}

Share Ledger::charge(const ThreadReading& thread, Instant at, Account* account) {
    const Totals now{thread.started, at, thread.ran, thread.waited, thread.read, thread.written};
    auto [entry, unseen] = threads_.try_emplace(thread.tid);
    Totals& before = entry->second;
    if (unseen || before.started != thread.started) {
        // All that a newborn thread did is in this tick. Any other has a past that is not ours to charge.
        const bool job_is_new = account != nullptr && !account->adopted && account->since > last_sweep_;
        const Instant tick_start = account != nullptr ? account->since : last_sweep_;
        const bool newborn = job_is_new || thread.started >= tick_start;
        before = newborn ? Totals{.started = thread.started, .seen = thread.started} : now;
    }
    const Duration ran = growth(now.ran, before.ran);
    const Duration wanted = ran + growth(now.waited, before.waited);
    // One that the last sweep left out was asleep until then.
    const Duration present = at - (at > last_sweep_ ? std::max(before.seen, last_sweep_) : before.seen);
    const Share share{&thread, ran, wanted * 2 >= present ? wanted : 0s};
    if (account != nullptr) {
        account->load.ran += ran;
        account->load.wanted += wanted;
        account->load.read += now.read - before.read;
        account->load.written += now.written - before.written;
        account->wanted_busily += share.wanted_busily;
    }
    // A wait in progress is an estimate, so it can be a little ahead of the next reading.
    const Duration waited = std::max(now.waited, before.waited);
    before = now;
    before.waited = waited;
    return share;
}

void Ledger::list(Account& account, const Share& share, Duration elapsed) {
    const ThreadReading& thread = *share.thread;
    auto& processes = account.load.processes;
    const auto [index, added] = account.process_index.try_emplace(thread.pid, processes.size());
    if (added) {
        processes.push_back({.job = thread.job,
                             .pid = thread.pid,
                             .uid = thread.uid,
                             .name = thread.process_name,
                             .resident_heap = thread.resident_heap,
                             .resident_shared = thread.resident_shared});
        account.cpu.threads += thread.process_threads;
    }
    ProcessLoad& process = processes[index->second];
    process.use += ratio(share.ran, elapsed);
    process.busy += ratio(share.wanted_busily, elapsed);
    if (share.wanted_busily > 0s) process.busy_threads.push_back(thread.tid);

    if (thread.blocked) ++account.cpu.blocked;
}

/// Brings in what dead processes did. False if that was so much that the threads seen tell too little.
bool Ledger::reconcile(Account& account, const JobTotals& totals, const JobTotals& joined, Duration elapsed) {
    // A child moves from its own total to its parent's as it is reaped, and one sweep can miss it in both.
    const auto [last, earlier] = std::exchange(account.totals, {totals, account.totals[0]});
    JobTotals before{std::max(last.ran, earlier.ran) + joined.ran,
                     std::max(last.read, earlier.read) + joined.read,
                     std::max(last.written, earlier.written) + joined.written};
    if (account.adopted) before = totals;
    JobLoad& load = account.load;
    load.read = totals.read - before.read;
    load.written = totals.written - before.written;

    // Process totals are rounded to 10 ms each, so the threads' exact sum stands unless it is well short.
    const Duration all = growth(totals.ran, before.ran);
    const Duration unseen = all - load.ran;
    if (unseen < all / 4 || unseen < elapsed / 5) return true;
    load.ran = all;
    load.wanted += unseen;
    return false;
}

JobLoad Ledger::finish(Account& account, Instant at, bool known, bool threads_known) {
    JobLoad load = std::move(account.load);
    const Duration elapsed = at - account.since;
    load.sample.elapsed = elapsed;
    if (known) {
        CpuSample& cpu = load.sample.cpu.emplace(account.cpu);
        cpu.use = ratio(load.ran, elapsed);
        if (threads_known) {
            cpu.demand = ratio(load.wanted, elapsed);
            cpu.busy = ratio(account.wanted_busily, elapsed);
        }
        load.sample.io_per_second = (load.read + load.written) * (1 / to_seconds(elapsed));
        for (auto& [name, busy] : load.short_lived) busy /= to_seconds(elapsed);
        load.ended /= to_seconds(elapsed);
    }
    account = {.since = at, .totals = account.totals};
    return load;
}

std::map<JobKey, JobLoad> Ledger::settle(const Sweep& sweep, const std::map<JobKey, Footing>& footings,
                                         Duration gap) {
    std::vector<Share> active;
    outside_ = {};
    for (const ThreadReading& thread : sweep.threads) {
        const auto found = accounts_.find(thread.job);
        Account* account = found == accounts_.end() ? nullptr : &found->second;
        const Share share = charge(thread, sweep.at, account);
        list(account != nullptr ? *account : outside_, share,
             sweep.at - (account != nullptr ? account->since : last_sweep_));
        if (share.ran > 0s || share.wanted_busily > 0s) active.push_back(share);
    }

    const auto departed = std::exchange(departed_, {});
    for (const auto& [where, gone] : departed) active.push_back({&gone.thread, gone.ran, gone.wanted_busily});
    const Occupancy occupancy(std::move(active), footings, sweep.at - last_sweep_);
    std::map<JobKey, JobLoad> loads;
    for (auto& [job, account] : accounts_) {
        const Duration elapsed = sweep.at - account.since;
        const auto totals = sweep.totals.find(job);
        const JobTotals joined = sweep.joined.contains(job) ? sweep.joined.at(job) : JobTotals{};
        const bool threads_known =
            totals == sweep.totals.end() || reconcile(account, totals->second, joined, elapsed);
        const bool seen = account.cpu.threads > 0 || account.load.ran > 0s;
        const bool known = seen && !account.adopted && elapsed >= shortest_sample && elapsed <= gap;
        occupancy.describe(job, loads[job] = finish(account, sweep.at, known, threads_known));
    }

    sweep_before_last_ = std::exchange(last_sweep_, sweep.at);
    if (sweep.at - last_pruned_ > remember_unseen / 4) {
        last_pruned_ = sweep.at;
        std::erase_if(threads_,
                      [&](const auto& entry) { return sweep.at - entry.second.seen > remember_unseen; });
    }
    return loads;
}

}  // namespace jw
