#include "agent/wire/codec.hpp"

#include <nlohmann/json.hpp>

#include "agent/base/text.hpp"
#include "agent/model/recording.hpp"
#include "agent/wire/messages.hpp"

namespace jw {
namespace {

using Tree = nlohmann::json;

// Each type lists its fields once, for both directions.
#define JW_FIELD(name) visit(#name, object.name);
#define JW_RECORD(Type, ...)                                             \
    template <typename Visit>                                            \
    void fields(Type& object, Visit visit) {                             \
        NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(JW_FIELD, __VA_ARGS__)) \
    }

JW_RECORD(Error, what, code, hint)
JW_RECORD(CpuSample, use, demand, busy, crowding, usable_cpus, busy_cpus, threads, blocked)
JW_RECORD(Sample, elapsed, cpu, memory, io_per_second, held_back)
JW_RECORD(MemoryUse, heap, shared, tmpfs, kernel, huge, cache)
JW_RECORD(Span, length, measured, demand_measured, ran, wanted, wanted_busily, memory_peak)
JW_RECORD(Timeline, spans, resolution)
JW_RECORD(Usage, timeline, cpu_time, demand_time, peak_busy, peak_threads, peak_blocked, memory_at_peak,
          cache_peak, kernel_peak, largest_process, read, written)
JW_RECORD(Step, rung, reason, at, observed)
JW_RECORD(RuntimeMatch, name, certain, fix, note, variable, current)
JW_RECORD(Culprit, name, pid, processes, threads, short_lived, runtime, pool)
JW_RECORD(CpuEvidence, since, lasted, use, demand, busy, busy_cpus)
JW_RECORD(Crowder, who, use)
JW_RECORD(MemoryHolder, name, pid, size)
JW_RECORD(MemoryEvidence, use, processes, files)
JW_RECORD(OomRecord, scope, kills, victims, at_inner_limit, bound_to_numa)
JW_RECORD(Sender, pid, uid, name, user, in_job)
JW_RECORD(Death, pid, name, signal, at, sender, from_kernel)
JW_RECORD(PassedOn, signal, at, by)
JW_RECORD(Evidence, oversubscription, culprits, starvation, crowders, bad_binding, memory, oom, io_per_second,
          deaths, passed_on, saw_every_death)
JW_RECORD(Owner, uid, gid, groups, name, group_names, looked_up)
JW_RECORD(Amount, name, type, count)
JW_RECORD(Dependency, condition, job)
JW_RECORD(SignalOrder, signal, to, before_limit)
JW_RECORD(Request, name, partition, cpus, memory, time_limit, mail_user, qos, account, max_cpus,
          memory_per_cpu, time_min, begin, resources, nice, exclusive, interactive, requeue, tasks,
          cpus_per_task, one_thread_a_core, spread, bind_memory, array, array_limit, dependencies,
          any_dependency, mail, signal, dialect, comment)
JW_RECORD(JobRef, job, task)
JW_RECORD(Queued, held, held_by_admin, forced, reserving_since, since, requeueing, restarts, signalled,
          reminded)
JW_RECORD(ArrayState, size, waiting, completed, failed, cancelled, first_failed, dropped)
JW_RECORD(Paths, command, directory, output, error)
JW_RECORD(Priority, fair_share, age, size, qos, nice)
JW_RECORD(PriorityWeights, fair_share, age, size, qos, half_life, max_age)
JW_RECORD(Standing, reason, priority, expected_start, reserved, detail, waits_for, ahead)
JW_RECORD(PartitionStatus, name, is_default, tier, max_time, cpu_cap, cpu_cap_per_user, workgroup,
          guaranteed_cpus, pending, pending_cpus, running, running_cpus, reserved_cpus, longest_wait, groups)
JW_RECORD(ResourceStatus, name, kind, total, used)
JW_RECORD(ShareStatus, account, user, depth, shares, share, cpu_seconds, effective_usage, factor)
JW_RECORD(Launch, script, arguments, environment, directory, output, error, umask, preset_threads, input,
          append, shell, log_in, submit_directory, command)
JW_RECORD(Allocation, cpus, cpuset, bound, memory, kernel_limits_memory, devices)
JW_RECORD(Stop, reason, at, by, for_dependency)
JW_RECORD(Exit, pid, code, signal, had_children, after_stop, leftovers, failure)
JW_RECORD(Restraint, file, value, previous, affinity, previous_affinity, pause)
JW_RECORD(Custody, boot_id, started, cgroups, cpu_throttle, cpu_weight, memory_hold, held_back, layout,
          raw_id)
JW_RECORD(Job, key, id, alias, scheduler_state, scheduler, node, node_cpus, node_memory, owner, request,
          state, reason, submitted, started, ended, run_time, allocation, sensor, latest, usage, findings,
          steps, evidence, stop, exit, custody, queued, array, task, first_task, paths, launch_size)
JW_RECORD(RecordedJob, key, id, name, owner, partition, allocation, scheduler)
JW_RECORD(JobSummary, id, state, scheduler, user, partition, cpus, cpuset, run_time, name, reason, use,
          demand, busy, blocked, memory, memory_limit, findings, throttled, oversubscribing, node, number,
          array_tasks, array_limit, qos, account, submitted, started, ended, time_limit, standing, exit_code,
          signal, cpu_time)
JW_RECORD(Stray::Process, pid, name)
JW_RECORD(Stray, uid, user, processes, count, age, use, origin, likely_job, reached, spared)
JW_RECORD(LoginCase, uid, user, since, use, memory, cpu_limit, memory_limit, processes, reached,
          throttled_until, throttled)
JW_RECORD(VerdictFile, format, job)
JW_RECORD(Limitation, area, text, fix)
JW_RECORD(Stance, threads, memory, strays, logins, io)
JW_RECORD(NodeStatus, strays, discovery_problem, unpublished, node, version, sensor, state, cgroups,
          scheduling, binding, cpus, free_cpus, running, pending, metrics_url, lost_events, limitations,
          sensor_degraded, schedulers, stance, settings_file, settings_problem, state_dir, store_problem,
          verdict_dir, drained, load, memory, free_memory, partitions, resources)
JW_RECORD(Topology::Core, cpus, socket, numa, l3, kind)
JW_RECORD(Topology::Gpu, model, file, cpus)
JW_RECORD(Topology::NumaNode, id, memory)
JW_RECORD(Topology::Cache, name, size, count)
JW_RECORD(Topology, cpu_model, cores, numa_nodes, caches, memory, cpus, gpus)
JW_RECORD(Call, version, op, id, all, after, request, launch, hold, test_only, signal, reason, since,
          only_waiting)
JW_RECORD(Reply, version, error, warnings, jobs, more_after, job, status, topology, recording, logins,
          verdict_dir, shares, weights)

template <typename T, template <typename...> class Template>
constexpr bool is_a = false;
template <template <typename...> class Template, typename... Args>
constexpr bool is_a<Template<Args...>, Template> = true;

/// JSON holds only UTF-8, but a Launch holds any bytes. There, those past ASCII and % itself are spelled %XX.
std::string escape(const std::string& bytes) {
    std::string text;
    for (const char c : bytes) {
        if (c == '%' || static_cast<unsigned char>(c) > 0x7e) {
            text += fmt::format("%{:02X}", static_cast<unsigned char>(c));
        } else {
            text += c;
        }
    }
    return text;
}

std::string unescape(const std::string& text) {
    std::string bytes;
    for (std::size_t i = 0; i < text.size(); ++i) {
        auto byte = static_cast<unsigned char>(text[i]);
        if (byte == '%') {
            if (text.size() - i < 3 ||
                std::from_chars(&text[i + 1], &text[i + 3], byte, 16).ptr != &text[i + 3]) {
                throw std::invalid_argument("a % is not followed by two hexadecimal digits");
            }
            i += 2;
        }
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

template <typename T>
Tree pack(const T& value, bool raw) {
    if constexpr (std::is_same_v<T, std::string>) {
        return raw ? escape(value) : value;
    } else if constexpr (NamedEnum<T>) {
        return name_of(value);
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
        return value;
    } else if constexpr (std::is_same_v<T, Duration>) {
        return value.count();
    } else if constexpr (is_a<T, std::chrono::time_point>) {
        return value.time_since_epoch().count();
    } else if constexpr (std::is_same_v<T, Bytes>) {
        return value.count;
    } else if constexpr (std::is_same_v<T, CpuSet>) {
        return value.str();
    } else if constexpr (is_a<T, std::optional>) {
        return value ? pack(*value, raw) : Tree();
    } else if constexpr (is_a<T, std::vector>) {
        Tree list = Tree::array();
        for (const auto& item : value) list.push_back(pack(item, raw));
        return list;
    } else {
        Tree record = Tree::object();
        fields(const_cast<T&>(value), [&](const char* name, const auto& field) {
            if (Tree json = pack(field, std::is_same_v<T, Launch>); !json.is_null())
                record[name] = std::move(json);
        });
        return record;
    }
}

template <typename T>
void unpack(const Tree& json, T& value, bool raw) {
    if constexpr (std::is_same_v<T, std::string>) {
        // A verdict file is its user's to edit, so no text is taken to be inert already.
        value =
            raw ? unescape(json.get<std::string>()) : printable(json.get<std::string>(), std::string::npos);
    } else if constexpr (NamedEnum<T>) {
        const auto known = from_name<T>(json.get<std::string>());
        if (!known) throw std::invalid_argument("unknown name " + quote(json.get<std::string>()));
        value = *known;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
        if (json.is_number_float() && !std::is_floating_point_v<T>)
            throw std::invalid_argument("expected a whole number");
        value = json.get<T>();
        if (Tree(value) != json) throw std::invalid_argument("a number is out of range");
    } else if constexpr (std::is_same_v<T, Duration> || is_a<T, std::chrono::time_point>) {
        Duration::rep count = 0;
        unpack(json, count, raw);
        value = T(Duration(count));
    } else if constexpr (std::is_same_v<T, Bytes>) {
        unpack(json, value.count, raw);
    } else if constexpr (std::is_same_v<T, CpuSet>) {
        auto parsed = CpuSet::parse(json.get<std::string>());
        if (!parsed) throw std::invalid_argument(parsed.error().message());
        value = *std::move(parsed);
    } else if constexpr (is_a<T, std::optional>) {
        unpack(json, value.emplace(), raw);
    } else if constexpr (is_a<T, std::vector>) {
        value.clear();
        for (const Tree& item : json.get_ref<const Tree::array_t&>()) unpack(item, value.emplace_back(), raw);
    } else {
        if (!json.is_object()) throw std::invalid_argument("expected an object");
        fields(value, [&](const char* name, auto& field) {
            const auto found = json.find(name);
            if (found != json.end() && !found->is_null()) unpack(*found, field, std::is_same_v<T, Launch>);
        });
    }
}

template <typename T>
bool in_range(const T& value) {
    if constexpr (std::is_same_v<T, int> || std::is_same_v<T, double>) {
        return value >= -1e7 && value <= 1e7;
    } else if constexpr (std::is_same_v<T, Duration>) {
        return value >= 0s && value <= 3650 * 24h;
    } else if constexpr (std::is_same_v<T, Bytes>) {
        return value < Bytes{1ULL << 58U};
    } else if constexpr (is_a<T, std::chrono::time_point>) {
        return value.time_since_epoch() >= 0s && value.time_since_epoch() < 200 * 365 * 24h;
    } else if constexpr (is_a<T, std::optional>) {
        return !value || in_range(*value);
    } else if constexpr (is_a<T, std::vector>) {
        return std::ranges::all_of(value, [](const auto& item) { return in_range(item); });
    } else if constexpr (std::is_aggregate_v<T>) {
        bool all = true;
        fields(const_cast<T&>(value),
               [&](const char* /*name*/, const auto& field) { all = all && in_range(field); });
        return all;
    } else {
        return true;
    }
}

}  // namespace

bool is_plausible(const Job& job) {
    // Sums of CPU time may be of any size, and are only ever divided.
    Job rest = job;
    rest.usage.cpu_time = rest.usage.demand_time = {};
    rest.request.nice = 0;
    std::array<double, 3> sums{};
    for (Span& span : rest.usage.timeline.spans) {
        const auto size = [](Duration& time) { return std::abs(to_seconds(std::exchange(time, {}))); };
        sums[0] += size(span.length) + size(span.measured) + size(span.demand_measured);
        sums[1] += size(span.ran);
        sums[2] += std::max(size(span.wanted), size(span.wanted_busily));
    }
    const bool forwards =
        std::ranges::all_of(job.usage.timeline.spans, [](const Span& span) { return span.length >= 0s; });
    return forwards && job.usage.timeline.spans.size() <= 1000 && sums[0] < 3e8 &&
           std::max(sums[1], sums[2]) < 9e9 && in_range(rest);
}

template <typename T>
std::string encode(const T& value) {
    return pack(value, false).dump(-1, ' ', false, Tree::error_handler_t::replace);
}

template <typename T>
Result<T> decode(std::string_view text) {
    // A few bytes of text can stand for much memory, so the size of the tree is bounded as well.
    constexpr std::size_t most_items = 500'000;
    const auto bounded = [items = 0U](int, Tree::parse_event_t, Tree&) mutable {
        if (++items > most_items) throw std::invalid_argument("too many items");
        return true;
    };
    try {
        T value{};
        unpack(text.size() > most_items ? Tree::parse(text, bounded) : Tree::parse(text), value, false);
        return value;
    } catch (const std::exception& error) {
        return fail("malformed record: {}", printable(error.what()));
    }
}

#define JW_DOCUMENT(Type)                     \
    template std::string encode(const Type&); \
    template Result<Type> decode(std::string_view);

JW_DOCUMENT(Call)
JW_DOCUMENT(Reply)
JW_DOCUMENT(Job)
JW_DOCUMENT(Launch)
JW_DOCUMENT(VerdictFile)
JW_DOCUMENT(RecordedJob)

}  // namespace jw
