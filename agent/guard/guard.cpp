#include "agent/guard/guard.hpp"

#include <sys/epoll.h>

#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"

namespace jw {

Guard::Guard(Services& services, std::unique_ptr<Sensor> sensor, CpuSet cpus)
    : services_(services),
      sensor_(std::move(sensor)),
      cpus_(std::move(cpus)),
      kernel_log_(KernelLog::open()),
      notifier_(services),
      recorder_(services.settings.agent.state_dir + "/recording.db", services.settings.recorder) {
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

std::vector<std::string> Guard::limitations() const {
    std::vector<std::string> all = sensor_->limitations;
    if (!kernel_log_ && sensor_->kind() == SensorKind::procfs) {
        all.push_back("OOM victims cannot be named: " + kernel_log_.error().message());
    }
    return all;
}

void Guard::watch(Ward ward) {
    const JobKey key = ward.job.key;
    const bool adopted = ward.adopted;
    const auto followed = sensor_->follow(key, ward.enclosure.root());
    if (!followed)
        log(Level::error, fmt::format("job {} is not measured: {}", ward.job.id, followed.error().message()),
            ward.job.id);
    ward.job.sensor = sensor_->kind();
    ward.job.evidence.saw_every_death = followed && !adopted && sensor_->sees_deaths();
    ledger_.open(key, now(), adopted);
    Watch& added = watches_.try_emplace(key, std::move(ward), services_, notifier_).first->second;
    for (const OomVictim& victim : earlier_victims_) {
        if (adopted && added.owns(victim)) added.add(victim, false);
    }
}

Watch* Guard::find(JobKey job) {
    const auto found = watches_.find(job);
    return found == watches_.end() ? nullptr : &found->second;
}

Job Guard::conclude(JobKey job, const Result<Outcome>& outcome) {
    take_events();
    sensor_->forget(job);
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
        for (auto& [key, watch] : watches_) {
            if (watch.owns(victim)) watch.add(victim, false);
        }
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
    if (watches_.empty()) return;

    // A sweep that fails leaves a tick in which every job is unknown.
    const auto swept = sensor_->sweep(sweep_);
    if (!swept && !blind_) log(Level::error, "jobs are not being measured: " + swept.error().message());
    blind_ = !swept;
    const Duration gap = blind_ ? 0s : std::max<Duration>(3 * services_.settings.agent.interval, 5s);

    const CpuSet node = cpus_ & online;
    std::map<JobKey, Footing> footings;
    for (const auto& [key, watch] : watches_) footings[key] = watch.footing(node);
    for (auto& [key, load] : ledger_.settle(sweep_, footings, gap)) {
        Watch& watch = watches_.at(key);
        std::vector<Crowder> crowders = name_crowders(load);
        const Sample sample = watch.step(std::move(load), node, std::move(crowders));
        recorder_.add(watch.job(), sample);
    }
}

}  // namespace jw
