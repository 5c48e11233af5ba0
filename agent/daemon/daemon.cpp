#include "agent/daemon/daemon.hpp"

#include <csignal>

#include "agent/config/config.hpp"
#include "agent/daemon/api.hpp"
#include "agent/daemon/setup.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "topology/discover.hpp"
#include "topology/placement.hpp"

namespace jw {
namespace {

constexpr const char* default_listen = "127.0.0.1:9820";
constexpr Duration housekeeping_every = 1min;

/// Counters that start at zero let Prometheus see their first rise.
std::map<std::pair<Rung, Reason>, std::uint64_t> no_actions() {
    std::map<std::pair<Rung, Reason>, std::uint64_t> actions{{{Rung::kill, Reason::time_limit}, 0},
                                                             {{Rung::warn, Reason::io_limit}, 0},
                                                             {{Rung::kill, Reason::io_limit}, 0},
                                                             {{Rung::warn, Reason::login_limit}, 0},
                                                             {{Rung::throttle, Reason::login_limit}, 0}};
    for (const Rung rung : {Rung::warn, Rung::throttle, Rung::kill}) {
        actions[{rung, Reason::thread_oversubscription}] = actions[{rung, Reason::memory_limit}] =
            actions[{rung, Reason::stray}] = 0;
    }
    return actions;
}

Stance stance_of(const Settings& settings) {
    Stance stance{.strays = settings.strays.action,
                  .logins = settings.logins.enabled() ? settings.logins.action : Rung::observe};
    const auto add = [&](const Policy& policy) {
        stance.threads = std::max(stance.threads, policy.threads.action);
        stance.memory = std::max(stance.memory, policy.memory.action);
        if (policy.io.limit) stance.io = std::max(stance.io, policy.io.action);
    };
    add(settings.policy);
    for (const PolicyOverride& rule : settings.overrides) add(rule.policy);
    return stance;
}

/// A node is better watched without its history than not at all.
Result<Store> open_store(const std::string& path) {
    auto store = Store::open(path);
    if (store) return store;
    return Store::stand_in(store.error().with_hint(
        "the file is left as it is; repair it or move it away, and restart jobwarden"));
}

}  // namespace

Result<Topology> topology_for(const SchedulerSettings& settings) {
    Topology topology =
        without(JW_TRY(settings.topology.empty() ? discover_topology() : load_topology(settings.topology)),
                settings.system_cpus);
    if (topology.cores.empty()) return fail("scheduler.system_cpus leaves no core for jobs");
    return topology;
}

Daemon::Daemon(Services services, std::string settings_path)
    : services_(std::move(services)), settings_path_(std::move(settings_path)) {}

Result<> Daemon::run(const Settings& settings, const std::string& settings_path) {
    const std::int64_t open_files = prepare_process();
    const Fd lock = JW_TRY(claim_state_dir(settings.agent.state_dir));
    std::string helper = JW_TRY(sibling_program("jobwarden-helper"));
    Loop loop = JW_TRY(Loop::create());
    Store store = JW_TRY(open_store(settings.agent.state_dir + "/jobs.db"));
    Daemon daemon({.settings = settings,
                   .loop = loop,
                   .store = std::move(store),
                   .helper = std::move(helper),
                   .actions = no_actions()},
                  settings_path);
    JW_TRY(daemon.assemble(open_files));
    return daemon.serve();
}

Result<> Daemon::assemble(std::int64_t open_files) {
    Topology topology = JW_TRY(topology_for(services_.settings.scheduler));
    const CpuSet cpus = JW_TRY(affinity_of(0));
    Launcher launcher = JW_TRY(Launcher::create(services_.settings, services_.helper, open_files,
                                                Inventory(topology, services_.settings.scheduler).devices()));
    services_.children = JW_TRY(Children::create(services_.loop));
    services_.readers = JW_TRY(Workers::create(services_.loop, 4));
    services_.names = std::make_unique<Names>(JW_TRY(Workers::create(services_.loop, 2)));
    guard_ = JW_TRY(Guard::create(services_, cpus));
    limitations_ = guard_->limitations();
    limitations_.insert(limitations_.end(), launcher.limitations().begin(), launcher.limitations().end());
    lasting_.topology = std::make_shared<const Topology>(topology);
    batch_ = std::make_unique<Batch>(services_, *guard_, std::move(topology), std::move(launcher));
    publisher_ = std::make_unique<Publisher>(services_);
    services_.on_saved = [this](const Job& job) { on_saved(job); };
    if (::geteuid() == 0)
        site_ = std::make_unique<Site>(services_, *guard_, JW_TRY(discover_whole_machine()));
    if (!site_)
        limitations_.push_back({Area::discovery,
                                "other schedulers' jobs, strays and logins are not watched: that takes root",
                                "run the daemon as root: sudo systemctl start jobwarden"});
    return start_exporter();
}

/// Only an address that the settings name has to be free: a second daemon, such as a user's, can do without.
Result<> Daemon::start_exporter() {
    const auto& listen = services_.settings.agent.listen;
    if (listen == "") return {};
    auto exporter = Exporter::start(listen.value_or(default_listen));
    if (!exporter && listen) return exporter.error();
    if (!exporter)
        limitations_.push_back(
            {Area::metrics, exporter.error().message(), "see who has the port: sudo ss -ltnp sport = 9820"});
    exporter_ = std::move(exporter).value_or(nullptr);
    return {};
}

Result<> Daemon::serve() {
    Loop& loop = services_.loop;
    const auto api = JW_TRY(Api::open(*this));
    guard_->notifier().on_written = [&](JobKey job) {
        api->release_waiters(job);
        if (site_) site_->jobs.on_written(job);
    };
    batch_->on_ended = [&api](JobKey job) { api->release_waiters(job); };
    if (site_) site_->jobs.on_ended = batch_->on_ended;
    const auto on_term = JW_TRY(loop.on_signal(SIGTERM, [&loop] { loop.quit(); }));
    const auto on_interrupt = JW_TRY(loop.on_signal(SIGINT, [&loop] { loop.quit(); }));
    const auto on_hang_up = JW_TRY(loop.on_signal(SIGHUP, [this] { reload(); }));
    if (const auto& damage = services_.store.damage()) best_effort(services_.note_write(*damage));
    JW_TRY(batch_->recover());
    if (site_) JW_TRY(site_->jobs.recover());
    tick();

    for (const Limitation& limitation : limitations_) log(Level::warning, limitation.text);
    const NodeStatus node = status();
    log(Level::info,
        fmt::format("jobwarden {} is ready on {}: {} CPUs, sensor {}, cgroups {}", node.version,
                    services_.settings.agent.socket, node.cpus, name_of(node.sensor), node.cgroups));
    JW_TRY(loop.run());

    guard_->save_all();
    log(Level::info, fmt::format("stopping; jobs that run on: {}", guard_->watches().size()));
    return {};
}

void Daemon::tick() {
    const Instant began = now();
    next_tick_ = services_.loop.after(services_.settings.agent.interval, [this] { tick(); });
    const CpuSet online = online_cpus().value_or(batch_->queue().inventory().topology().cpus);
    guard_->tick(online);
    batch_->tick(online);
    if (site_) site_->tick(online);
    publisher_->tick();
    if (last_housekeeping_ == Instant{} || began - last_housekeeping_ >= housekeeping_every) keep_house();
    if (last_busy_ == Instant{} || state() != NodeState::idle) last_busy_ = now();
    publish(now() - began);
}

void Daemon::keep_house() {
    last_housekeeping_ = now();
    const auto more = services_.store.forget_before(wall_now() - services_.settings.agent.keep_jobs);
    if (more && *more) last_housekeeping_ = {};
    // With nothing to forget nothing is written, so it takes a write to tell that the trouble is over.
    if (!more) best_effort(services_.note_write(more.error()));
    if (more && !services_.store_problem.empty())
        best_effort(services_.note_write(services_.store.set_note("probed", format_local_time(wall_now()))));
    lasting_.store_size = services_.store.size().value_or({});
    guard_->recorder().trim();
}

void Daemon::on_saved(const Job& job) {
    publisher_->offer(job);
    if (!job.has_ended() || job.array) return;
    ++lasting_.endings[{job.state, job.reason}];
    if (exporter_ && job.started) exporter_->retire(JobReadings::of(job, summarise(job, true)));
}

void Daemon::publish(Duration tick_time) {
    if (!exporter_) return;
    Snapshot snapshot{.settings = services_.settings.metrics,
                      .node = status(),
                      .topology = lasting_.topology,
                      .actions = services_.actions,
                      .endings = lasting_.endings,
                      .starts = batch_->starts_by_partition(),
                      .idle_for = state() == NodeState::idle ? now() - last_busy_ : 0s,
                      .tick_time = tick_time,
                      .store_errors = services_.store_errors,
                      .store_size = lasting_.store_size};
    snapshot.jobs.reserve(guard_->watches().size());
    for (const auto& [key, watch] : guard_->watches())
        snapshot.jobs.push_back(JobReadings::of(watch.job(), watch.summary(true)));
    exporter_->publish(std::move(snapshot));
}

void Daemon::reload() {
    auto loaded = load_settings(settings_path_);
    settings_problem_ = loaded ? "" : loaded.error().message();
    if (!loaded) {
        log(Level::error, "keeping the old settings: " + settings_problem_);
        return;
    }
    for (const std::string& key : keep_fixed_settings(services_.settings, loaded->settings)) {
        log(Level::warning, key + " changes only with a restart");
    }
    for (const std::string& warning : loaded->warnings) log(Level::warning, warning);
    services_.settings = std::move(loaded->settings);
    batch_->books().invalidate();
    batch_->dispatch_soon();
    keep_house();
    log(Level::info, "settings reloaded");
}

Result<> Daemon::scheduling() const {
    const auto& enabled = services_.settings.scheduler.enabled;
    if (enabled == false)
        return fail("this node takes no jobs through agentctl").with_hint("scheduler.enabled is false");
    if (const auto other = !enabled && site_ ? site_->discovery.running() : std::nullopt) {
        return fail("{} runs this node", *other).with_hint("submit there, or set scheduler.enabled = true");
    }
    return {};
}

NodeState Daemon::state() const {
    if (guard_->is_blind() || (site_ && !site_->discovery.problem().empty())) return NodeState::unknown;
    if (!guard_->watches().empty()) return NodeState::busy;
    return site_ ? site_->strays.state() : NodeState::idle;
}

std::vector<LoginCase> Daemon::login_cases() const {
    std::vector<LoginCase> all;
    if (!site_) return all;
    for (const auto& [uid, login] : site_->logins.cases()) all.push_back(login);
    return all;
}

NodeStatus Daemon::status() const {
    const Settings& settings = services_.settings;
    const Queue& queue = batch_->queue();
    int foreign_cpus = 0;
    for (const auto& [key, watch] : guard_->watches()) {
        if (watch.job().scheduler != Scheduler::jobwarden) foreign_cpus += watch.job().allocation.cpus;
    }
    std::vector<Limitation> limitations = limitations_;
    if (!batch_->trouble().empty())
        limitations.push_back({Area::scheduler, batch_->trouble(), "mend that; the jobs keep their places"});
    return {.node = services_.node_name(),
            .version = JOBWARDEN_VERSION,
            .sensor = guard_->sensor().kind(),
            .state = state(),
            .cgroups = batch_->launcher().cgroup_version(),
            .scheduling = static_cast<bool>(scheduling()),
            .binding = services_.settings.scheduler.bind,
            .cpus = queue.inventory().topology().cpus.size(),
            .free_cpus = std::max(queue.inventory().free_cpus().size() - foreign_cpus, 0),
            .running = static_cast<int>(guard_->watches().size()),
            .pending = static_cast<int>(queue.waiting()),
            .metrics_url = exporter_ ? exporter_->url() : "",
            .lost_events = guard_->sensor().lost_events(),
            .strays = site_ ? site_->strays.list() : std::vector<Stray>{},
            .discovery_problem = site_ ? site_->discovery.problem() : "",
            .unpublished = publisher_->backlog(),
            .limitations = std::move(limitations),
            .sensor_degraded = guard_->sensor().degraded || guard_->is_blind(),
            .schedulers = site_ ? std::vector(site_->discovery.seen().begin(), site_->discovery.seen().end())
                                : std::vector<std::string>{},
            .stance = stance_of(settings),
            .settings_file = settings.file,
            .settings_problem = settings_problem_,
            .state_dir = settings.agent.state_dir,
            .store_problem = services_.store_problem,
            .verdict_dir = settings.agent.verdict_dir,
            .drained = queue.drained(),
            .load = guard_->load(),
            .memory = queue.inventory().topology().memory,
            .free_memory = queue.inventory().free_memory(),
            .partitions = scheduling() ? queue.partitions(wall_now()) : std::vector<PartitionStatus>{},
            .resources = queue.inventory().resources()};
}

}  // namespace jw
