#include "agent/guard/guard.hpp"

#include <sys/epoll.h>

#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"

namespace jw {
namespace {

constexpr Duration save_every = 1min;

}  // namespace

Guard::Guard(Services& services, std::unique_ptr<Sensor> sensor, CpuSet cpus)
    : services_(services),
      sensor_(std::move(sensor)),
      cpus_(std::move(cpus)),
      kernel_log_(KernelLog::open()),
      notifier_(services),
      recorder_(services.settings.agent.state_dir + "/recording.db", services.settings.recorder),
      saved_at_(now()) {
    if (kernel_log_) earlier_victims_ = kernel_log_->read_victims();
}

Result<std::unique_ptr<Guard>> Guard::create(Services& services, const CpuSet& cpus) {
    auto sensor = JW_TRY(open_sensor(services.settings.agent));
    std::unique_ptr<Guard> guard(new Guard(services, std::move(sensor), cpus));
    // On the edge: the ring reads as ready whenever it holds anything, but only signals when it is filling
    // up.
    if (const int fd = guard->sensor_->wake_fd(); fd >= 0) {
        guard->wake_ =
            JW_TRY(services.loop.on_io(fd, EPOLLIN | EPOLLET, [self = guard.get()] { self->take_events(); }));
    }
    return guard;
}

std::vector<Limitation> Guard::limitations() const {
    std::vector<Limitation> all = sensor_->limitations;
    if (!kernel_log_ && sensor_->kind() == SensorKind::procfs) {
        all.push_back({Area::sensor, "OOM victims cannot be named: " + kernel_log_.error().message(),
                       "sudo sysctl kernel.dmesg_restrict=0"});
    }
    return all;
}

std::optional<double> Guard::load() const {
    if (!measured_) return std::nullopt;
    double use = 0;
    for (const ProcessLoad& process : outsiders()) use += process.use;
    for (const auto& [key, watch] : watches_) use += watch.load().sample.cpu.value_or(CpuSample{}).use;
    return use;
}

void Guard::watch(Ward ward) {
    const JobKey key = ward.job.key;
    const bool adopted = ward.adopted;
    ward.job.sensor = sensor_->kind();
    ward.job.evidence.saw_every_death = !adopted && sensor_->sees_deaths();
    ledger_.open(key, now(), adopted);
    Watch& added = watches_.try_emplace(key, std::move(ward), services_, notifier_).first->second;
    for (const ProcessId root : added.enclosure().roots()) follow(key, root, Sensor::Role::root);
    for (const OomVictim& victim : earlier_victims_) {
        if (adopted && added.owns(victim)) added.add(victim, false);
    }
}

void Guard::follow(JobKey job, ProcessId process, Sensor::Role role) {
    const auto followed = sensor_->follow(job, process, role);
    if (followed) return;
    Watch& watch = watches_.at(job);
    watch.miss_deaths();
    log(Level::error,
        fmt::format("job {} is not measured in full: {}", watch.job().id, followed.error().message()),
        watch.job().id);
}

Watch* Guard::find(JobKey job) {
    const auto found = watches_.find(job);
    return found == watches_.end() ? nullptr : &found->second;
}

Job Guard::conclude(JobKey job, const Result<Outcome>& outcome) {
    take_events();

    recorder_.finish(job);
    Job record = watches_.at(job).conclude(ledger_.close(job, now()), outcome);
    watches_.erase(job);
    return record;
}

/// Signals first: they explain the kills and the deaths that follow.
void Guard::take_events() {
    const Events events = sensor_->drain();
    for (const SignalSent& signal : events.signals) {
        if (Watch* watch = find(signal.job)) watch->add(signal);
    }
    for (const OomVictim& victim : events.victims) {
        if (Watch* watch = find(victim.job)) watch->add(victim, sensor_->sees_signals());
    }
    for (const OomVictim& victim : kernel_log_ ? kernel_log_->read_victims() : std::vector<OomVictim>{}) {
        const auto owner =
            std::ranges::find_if(watches_, [&](const auto& entry) { return entry.second.owns(victim); });
        if (owner != watches_.end()) owner->second.add(victim, false);
        if (owner == watches_.end() && unclaimed_.size() < 100) unclaimed_.push_back(victim);
    }
    for (const ThreadExit& exit : events.exits) {
        ledger_.add(exit);
        Watch* watch = exit.fatal_signal != 0 ? find(exit.thread.job) : nullptr;
        if (watch != nullptr) watch->add_death(exit);
    }
    if (const std::uint64_t lost = sensor_->lost_events(); std::exchange(lost_, lost) != lost) {
        for (auto& [key, watch] : watches_) watch.miss_deaths();
    }
}

std::vector<Crowder> Guard::name_crowders(const JobLoad& load) {
    std::vector<Crowder> crowders;
    for (const ProcessLoad& crowder : load.crowders) {
        if (const Watch* other = find(crowder.job)) {
            crowders.push_back(
                {fmt::format("job {} (user {})", other->job().id, other->job().owner.name), crowder.use});
            continue;
        }
        const std::string user = services_.names->user(crowder.uid).value_or(std::to_string(crowder.uid));
        crowders.push_back(
            {fmt::format("{} (pid {}, user {})", printable(crowder.name), crowder.pid, user), crowder.use});
    }
    return crowders;
}

void Guard::tick(const CpuSet& online) {
    earlier_victims_.clear();
    take_events();

    // A sweep that fails leaves a tick in which every job is unknown.
    const Instant last_sweep = sweep_.at;
    const auto swept = sensor_->sweep(sweep_);
    if (!swept && !blind_) log(Level::error, "jobs are not being measured: " + swept.error().message());
    // The first sweep that works again has all the time since the last that did.
    const bool was_blind = std::exchange(blind_, !swept);
    const Duration gap =
        blind_ || was_blind ? 0s : std::max<Duration>(3 * services_.settings.agent.interval, 5s);

    elapsed_ = sweep_.at - last_sweep;
    measured_ = elapsed_ <= gap;

    // Our own jobs inherit our affinity. Those of other schedulers have the whole machine.
    const CpuSet own = cpus_ & online;
    const auto node_of = [&](const Watch& watch) -> const CpuSet& {
        return watch.job().scheduler == Scheduler::jobwarden ? own : online;
    };
    std::map<JobKey, Footing> footings;
    for (const auto& [key, watch] : watches_) footings[key] = watch.footing(node_of(watch));
    for (auto& [key, load] : ledger_.settle(sweep_, footings, gap)) {
        Watch& watch = watches_.at(key);
        std::vector<Crowder> crowders = name_crowders(load);
        const Sample sample = watch.step(std::move(load), node_of(watch), std::move(crowders));
        recorder_.add(watch.job(), sample);
    }
    if (sweep_.at - saved_at_ > save_every) save_all();
}

void Guard::save_all() {
    saved_at_ = now();
    if (watches_.empty()) return;
    const auto saved = services_.note_write(services_.store.together([this]() -> Result<> {
        for (const auto& [key, watch] : watches_) JW_TRY(services_.store.save(watch.job()));
        return {};
    }));
    if (!saved) return;
    for (const auto& [key, watch] : watches_) services_.on_saved(watch.job());
}

}  // namespace jw
