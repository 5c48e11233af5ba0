// The scheduler's own code, without a daemon.

#include "agent/base/text.hpp"
#include "agent/ctl/command.hpp"
#include "agent/ctl/table.hpp"
#include "agent/os/files.hpp"
#include "agent/script/forms.hpp"
#include "agent/wire/queue_views.hpp"
#include "topology/discover.hpp"
#include "topology/placement.hpp"

namespace jw {
namespace {

constexpr std::size_t largest_log = 2ULL << 30U;

Result<int> count_for(const std::string& text, std::string_view of, int least = 1) {
    const auto count = parse_count(text, of, least);
    return count ? count : usage_error(count.error());
}

Result<SchedulerSettings> settings_to_try(const Invocation& given) {
    if (!given.has("config")) return SchedulerSettings{.max_jobs = std::numeric_limits<int>::max()};
    return JW_TRY(settings_of(given)).scheduler;
}

std::string domains_of(const Topology& topology, const CpuSet& cpus, int Topology::Core::* level) {
    std::vector<int> ids;
    for (const Topology::Core& core : topology.cores) {
        if (core.*level >= 0 && !(core.cpus & cpus).empty()) ids.push_back(core.*level);
    }
    return ids.empty() ? "-" : CpuSet(ids).str();
}

Result<std::string> place_jobs(const Invocation& given) {
    SchedulerSettings settings = JW_TRY(settings_to_try(given));
    if (given.has("threads")) settings.allocate = Grain::threads;
    const std::string described = given.text("topology", settings.topology);
    Inventory node(without(JW_TRY(described.empty() ? discover_topology() : load_topology(described)),
                           settings.system_cpus),
                   settings);
    Request request{.spread = given.has("spread")};
    if (const int gpus = JW_TRY(count_for(given.text("gpus", "0"), "GPUs", 0)); gpus > 0)
        request.resources = {{"gpu", "", gpus}};
    JW_TRY(node.need(request, 1));

    std::vector<std::optional<Holding>> placed;
    Rows rows;
    for (const std::string& cpus : given.operands) {
        const auto& held = placed.emplace_back(node.pick(request, JW_TRY(count_for(cpus, "CPUs"))));
        if (held) node.take(*held);
        const auto domains = [&](auto level) {
            return held ? domains_of(node.topology(), held->cpuset, level) : "-";
        };
        rows.push_back({cpus, held ? held->cpuset.str() : "does not fit", domains(&Topology::Core::socket),
                        domains(&Topology::Core::numa), domains(&Topology::Core::l3),
                        held && !held->devices.empty() ? join(held->devices, ",") : "-"});
    }
    return given.has("json") ? placements_json(placed)
                             : format_table({">ASKED", "CPUS", "SOCKET", "NUMA", "L3", "DEVICES"}, rows);
}

Result<std::string> simulate_log(const Invocation& given) {
    if (!given.has("cpus")) return usage_error(fail("simulate needs --cpus N, the size of the machine"));
    const int cpus = JW_TRY(count_for(given.text("cpus"), "CPUs"));
    const std::string policy = given.text("policy", "default");
    const auto textbook = from_name<TextbookPolicy>(policy);
    if (!textbook && policy != "default")
        return usage_error(
            fail("there is no policy {}", quote(policy)).with_hint("choose fcfs, easy or default"));
    if (textbook && given.has("config")) return usage_error(fail("--policy and --config exclude each other"));
    const SchedulerSettings settings = textbook ? settings_for(*textbook) : JW_TRY(settings_to_try(given));
    const std::string& file = given.operands.front();
    const std::vector<LoggedJob> log =
        JW_TRY(parse_swf(JW_TRY(read_file(file, largest_log)), printable(file)));

    // A terminal gets one line that is redrawn, and a log a line for each quarter.
    const bool live = ::isatty(STDERR_FILENO) != 0;
    const std::size_t marks = live ? 100 : 4;
    const Simulated result =
        simulate(log, cpus, settings, [&, shown = std::size_t{0}](std::size_t done) mutable {
            if (const std::size_t mark = marks * done / log.size();
                std::exchange(shown, mark) != mark && (live || log.size() >= 10'000))
                fmt::print(stderr, "simulated {} of {} jobs{}", done, log.size(), live ? '\r' : '\n');
        });
    if (live) fmt::print(stderr, "{:40}\r", "");
    if (result.jobs == 0) return fail("no job of the log can run: {}", result.first_refusal);
    if (result.refused > 0)
        warn(fmt::format("left out {} that would be refused; the first: {}", count_of(result.refused, "job"),
                         result.first_refusal));
    if (given.has("json")) return simulation_json(result);
    return fmt::format(
        "Jobs                   {}\nMean wait              {}\nLongest wait           {}\nMean bounded "
        "slowdown  {:.2f}\nCPUs in use            {:.0f}%\n",
        result.jobs, format_duration(result.mean_wait), format_duration(result.max_wait),
        result.mean_bounded_slowdown, 100 * result.utilisation);
}

}  // namespace

std::vector<Subcommand> offline_commands() {
    return {{.name = "place",
             .operands = "N...",
             .summary = "Show where jobs of N CPUs would be placed, in turn",
             .least_operands = 1,
             .most_operands = Subcommand::many,
             .options = {{"topology", "T",
                          "an hwloc XML file, or such as \"pack:2 core:8 pu:2\"; default: this machine"},
                         {"threads", nullptr, "grant single threads, not whole cores"},
                         {"spread", nullptr, "spread each job over the NUMA nodes"},
                         {"gpus", "N", "for each job"},
                         {"config", "FILE", "take devices and system_cpus from these settings"}},
             .run = printing<place_jobs>},
            {.name = "simulate",
             .operands = "LOG",
             .summary = "Run a log in the Standard Workload Format through the scheduler",
             .least_operands = 1,
             .most_operands = 1,
             .options = {{"cpus", "N", "the size of the machine"},
                         {"policy", "NAME", "fcfs or easy; default: jobwarden's own"},
                         {"config", "FILE", "the settings to try"}},
             .run = printing<simulate_log>}};
}

}  // namespace jw
