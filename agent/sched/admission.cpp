#include "agent/sched/admission.hpp"

#include "agent/base/indices.hpp"
#include "agent/base/text.hpp"
#include "agent/sched/caps.hpp"

namespace jw {
namespace {

constexpr Duration longest_time = 3650 * 24h;
constexpr std::size_t most_dependencies = 1'000;
constexpr std::size_t longest_array_list = 65'536;

bool includes(const Members& members, const Owner& owner) {
    return owner.is_any_of(members.users) || owner.is_in_any_of(members.groups);
}

Result<> check_sanity(const Request& request) {
    const auto in_range = [](std::optional<Duration> time) {
        return !time || (*time >= 0s && *time <= longest_time);
    };
    if (!in_range(request.time_limit) || !in_range(request.time_min) ||
        (request.signal && !in_range(request.signal->before_limit)))
        return fail("a time must be from 0 to {}", format_duration(longest_time));
    for (const int count :
         {request.cpus, request.max_cpus, request.tasks, request.cpus_per_task, request.array_limit}) {
        if (count < 0 || count > Indices::most) return fail("{} is not a number of CPUs or tasks", count);
    }
    for (const auto& size : {request.memory, request.memory_per_cpu}) {
        if (size > Bytes{} && size < mib(1)) return fail("a job needs at least 1M of memory");
    }
    if (request.memory_per_cpu > gib(4096)) return fail("the memory for each CPU is more than any node has");
    if (request.resources.size() > 100 || request.dependencies.size() > most_dependencies ||
        request.mail.size() > 100)
        return fail("a job can have at most 100 resources and {} dependencies", most_dependencies)
            .with_hint("submit those that it depends on as an array");
    for (const Amount& amount : request.resources) {
        if (amount.count < 1 || amount.count > 1LL << 40U)
            return fail("{} is not an amount of {}", amount.count, amount.label());
    }
    if (request.signal && (request.signal->signal < 1 || request.signal->signal > 64))
        return fail("there is no such signal");
    if (request.begin && (*request.begin < WallTime{} || *request.begin > WallTime{20 * longest_time}))
        return fail("the time to begin is out of range");
    if (!request.mail_user.empty() && !is_mail_address(request.mail_user))
        return fail("{} is not a mail address", quote(request.mail_user));
    return {};
}

Result<> admit_array(Request& request, const SchedulerSettings& settings) {
    if (request.interactive) return fail("an array cannot be interactive");
    if (request.array.size() > longest_array_list)
        return fail("the array's list of tasks is longer than {}", format_size({longest_array_list}))
            .with_hint("number the tasks from 1, and look their inputs up in a file");
    const Indices tasks = JW_TRY(Indices::parse(request.array));
    if (tasks.empty() || tasks.size() > settings.max_array_size)
        return fail("the array has {} tasks, but this node allows from 1 to {}", tasks.size(),
                    settings.max_array_size);
    // Its tasks are each other's namesakes.
    const auto singleton = std::ranges::find(request.dependencies, After::namesakes, &Dependency::condition);
    if (singleton != request.dependencies.end() && !request.any_dependency) request.array_limit = 1;
    return {};
}

Result<const Partition*> find_partition(std::string_view name, const Owner& owner,
                                        const SchedulerSettings& settings) {
    if (name == "_workgroup_") {
        // That of the caller's current group, as `newgrp` sets it, before those of its other groups.
        for (const Owner& caller : {owner.with_primary_group_only(), owner}) {
            for (const Partition& partition : settings.partitions) {
                if (!partition.workgroup.empty() && caller.is_in_any_of({partition.workgroup}))
                    return &partition;
            }
        }
        return fail("none of the groups of {} has a workgroup partition", owner.name);
    }
    const Partition* partition = named(settings.partitions, name);
    if (partition == nullptr)
        return fail("there is no partition {}", quote(name))
            .with_hint("this node has " + join(names_in(settings.partitions), ", "));
    if (!partition->access.empty() && !includes(partition->access, owner))
        return fail("partition {} is not open to {}", partition->name, owner.name);
    return partition;
}

Result<> choose_qos(Admitted& job, const Partition& partition, const Owner& owner,
                    const SchedulerSettings& settings) {
    std::string& name = job.request.qos;
    if (settings.qos.empty()) {
        if (!std::exchange(name, "").empty())
            job.warnings.emplace_back("--qos has no effect: this node has none");
        return {};
    }
    const std::vector<std::string> allowed = partition.qos.empty() ? names_in(settings.qos) : partition.qos;
    if (name.empty()) name = allowed.front();
    if (!contains(allowed, name))
        return fail("partition {} has no QOS {}", partition.name, quote(name))
            .with_hint("it has " + join(allowed, ", "));
    const Members& access = named(settings.qos, name)->access;
    if (!access.empty() && !includes(access, owner))
        return fail("QOS {} is not open to {}", name, owner.name);
    return {};
}

Result<> choose_account(Admitted& job, const Owner& owner, const SchedulerSettings& settings) {
    std::string& name = job.request.account;
    std::vector<std::string> own;
    for (const Account& account : settings.accounts) {
        if (includes(account.members, owner)) own.push_back(account.name);
    }
    if (name.empty() && !own.empty()) name = own.front();
    if (name.empty() || contains(own, name)) return {};
    if (!settings.accounts.empty())
        return fail("{} is not in the account {}", owner.name, quote(name))
            .with_hint(own.empty() ? "" : "choose from " + join(own, ", "));
    job.warnings.emplace_back("--account is only recorded: this node has no accounts");
    return {};
}

template <typename T>
std::optional<T> first_set(const std::vector<Scope>& scopes, std::optional<T> Limits::* limit) {
    const auto scope =
        std::ranges::find_if(scopes, [&](const Scope& s) { return (s.limits->*limit).has_value(); });
    return scope == scopes.end() ? std::nullopt : scope->limits->*limit;
}

template <typename T>
std::optional<T> least_set(const std::vector<Scope>& scopes, std::optional<T> Limits::* limit) {
    std::optional<T> least;
    for (const Scope& scope : scopes) {
        if (const auto& value = scope.limits->*limit; value && (!least || *value < *least)) least = value;
    }
    return least;
}

void fill_in_cpus(Request& request, const std::vector<Scope>& scopes, const Inventory& inventory) {
    const int all = inventory.topology().cpus.size();
    if (request.cpus == 0) request.cpus = first_set(scopes, &Limits::default_cpus).value_or(1);
    if (request.one_thread_a_core) {
        if (request.memory_per_cpu)
            request.memory = std::exchange(request.memory_per_cpu, {}).value() * request.cpus;
        const bool has_the_cores = request.cpus <= std::ssize(inventory.topology().cores);
        request.cpus *= inventory.widest_core();
        request.max_cpus *= inventory.widest_core();
        if (has_the_cores) request.cpus = std::min(request.cpus, all);
    }
    request.max_cpus = std::min({request.max_cpus, all, least_set(scopes, &Limits::max_cpus).value_or(all)});
}

void fill_in_memory(Request& request, const std::vector<Scope>& scopes, const Inventory& inventory) {
    const Bytes all = inventory.topology().memory;
    const Bytes most = std::min(least_set(scopes, &Limits::max_memory).value_or(all), all);
    for (const Scope& scope : scopes) {
        if (request.memory || request.memory_per_cpu) break;
        request.memory = scope.limits->default_memory;
        request.memory_per_cpu = scope.limits->default_memory_per_cpu;
        if (request.memory_for(request.cpus) > most) request.memory_per_cpu = Bytes{};
    }
    // A limit could be dodged by asking for nothing, so that means as much as is allowed.
    const auto each = least_set(scopes, &Limits::max_memory_per_cpu);
    const bool limited = each || most < all;
    if (request.memory_for(1) == Bytes{} || (limited && !request.memory_for(1))) {
        request.memory_per_cpu.reset();
        request.memory = std::min(most, each ? *each * request.cpus : most);
    }
    if (request.memory_per_cpu && request.max_cpus > request.cpus)
        request.max_cpus = static_cast<int>(
            std::min<double>(request.max_cpus, most.real() / request.memory_per_cpu->real()));
    request.memory = request.memory_for(request.cpus);
}

void fill_in_time(Request& request, const std::vector<Scope>& scopes) {
    const auto most = least_set(scopes, &Limits::max_time);
    if (!request.time_limit) {
        request.time_limit = first_set(scopes, &Limits::default_time);
        if (most && request.time_limit > most) request.time_limit = most;
    }
    if (request.time_limit.value_or(0s) == 0s) request.time_limit = most;
    if (most && request.time_min && request.time_min <= most)
        request.time_limit = std::min(request.time_limit, most);
    if (request.time_min == 0s) request.time_min.reset();
}

Result<> check_limits(const Request& request, int granted_cpus, const Scope& scope) {
    const Limits& limits = *scope.limits;
    const auto refusal = [&](const std::string& asked, const std::string& allowed, const char* whom) {
        return fail("the job asks for {}, but {} allows {} {}", asked, scope.name, whom, allowed);
    };
    const Bytes memory = request.memory.value_or(Bytes{});
    const std::string of_memory = format_size(memory) + " of memory";
    if (request.interactive && !limits.interactive)
        return fail("{} takes no interactive jobs", scope.name).with_hint("submit a script");
    if (request.exclusive && !limits.exclusive) return fail("{} takes no exclusive jobs", scope.name);
    if (limits.max_time && request.time_limit > limits.max_time)
        return refusal(format_duration(*request.time_limit), format_duration(*limits.max_time), "a job");
    if (limits.max_memory_per_cpu && memory > *limits.max_memory_per_cpu * request.cpus)
        return refusal(of_memory, format_size(*limits.max_memory_per_cpu), "each CPU")
            .with_hint("ask for more CPUs");
    if (limits.max_cpus && request.cpus > *limits.max_cpus)
        return refusal(count_of(request.cpus, "CPU"), std::to_string(*limits.max_cpus), "a job");
    if (limits.max_memory && memory > *limits.max_memory)
        return refusal(of_memory, format_size(*limits.max_memory), "a job");
    for (const auto& [caps, whom] : {std::pair{limits.per_user, "each user"},
                                     {limits.per_group, "each group"},
                                     {limits.total, "all users together"}}) {
        if (caps.cpus && granted_cpus > *caps.cpus)
            return refusal(
                count_of(granted_cpus, "CPU") + (granted_cpus > request.cpus ? " in whole cores" : ""),
                std::to_string(*caps.cpus), whom);
        if (caps.memory && memory > *caps.memory) return refusal(of_memory, format_size(*caps.memory), whom);
        if (caps.memory && !request.memory)
            return fail("{} limits the memory of {}", scope.name, whom)
                .with_hint("say with --mem what the job needs");
    }
    return {};
}

void warn_of_what_is_idle(Admitted& job, const SchedulerSettings& settings) {
    const Request& request = job.request;
    if (request.signal && !request.time_limit)
        job.warnings.emplace_back("--signal has no effect: the job has no time limit");
    if (request.signal && request.time_limit && request.signal->before_limit >= *request.time_limit)
        job.warnings.push_back(fmt::format("--signal comes {} before a limit of {}, and so as the job starts",
                                           format_duration(request.signal->before_limit),
                                           format_duration(*request.time_limit)));
    if (request.bind_memory && !settings.bind)
        job.warnings.emplace_back("--mem-bind has no effect: this node does not bind jobs");
}

Result<Admitted> admit_to(std::string_view name, Request asked, const Owner& owner,
                          const SchedulerSettings& settings, const Inventory& inventory) {
    const Partition* partition = JW_TRY(find_partition(name, owner, settings));
    Admitted job{std::move(asked)};
    Request& request = job.request;
    request.partition = partition->name;
    JW_TRY(choose_qos(job, *partition, owner, settings));
    JW_TRY(choose_account(job, owner, settings));
    if (named(settings.resources, "tmp") == nullptr &&
        std::erase_if(request.resources, [](const Amount& a) { return a.name == "tmp"; }) > 0)
        job.warnings.emplace_back("--tmp has no effect: this node does not count its scratch space");

    const std::vector<Scope> scopes = scopes_of(request, settings);
    fill_in_cpus(request, scopes, inventory);
    const int asked_cpus = request.cpus;
    if (request.exclusive) request.cpus = std::max(request.cpus, inventory.topology().cpus.size());
    // The memory of an exclusive job follows the CPUs that it named, so that it can fit.
    if (request.exclusive && request.memory_per_cpu)
        request.memory = std::exchange(request.memory_per_cpu, {}).value() * asked_cpus;
    fill_in_memory(request, scopes, inventory);
    fill_in_time(request, scopes);
    if (request.time_limit && request.time_min > request.time_limit)
        return fail("--time-min is longer than the time limit");
    JW_TRY(inventory.need(request, request.cpus));
    for (const Scope& scope : scopes)
        JW_TRY(check_limits(request, inventory.rounded_up(request.cpus), scope));
    warn_of_what_is_idle(job, settings);
    return job;
}

}  // namespace

Result<Admitted> admit(Request request, const Owner& owner, const SchedulerSettings& settings,
                       const Inventory& inventory) {
    JW_TRY(check_sanity(request));
    if (request.nice < 0 && owner.uid != 0)
        return fail("only root can raise a job's priority with a negative --nice");
    if (!request.array.empty()) JW_TRY(admit_array(request, settings));
    request.comment = printable(request.comment, 1024);
    request.name = printable(request.name, 128);
    request.account = printable(request.account, 128);

    // Of several partitions, the first that takes it.
    const std::string names =
        request.partition.empty() ? settings.partitions.front().name : request.partition;
    std::optional<Error> first_refusal;
    for (const std::string_view name : split(names, ",")) {
        auto admitted = admit_to(name, request, owner, settings, inventory);
        if (admitted) return admitted;
        if (!first_refusal) first_refusal = admitted.error();
    }
    return first_refusal.value_or(fail("there is no partition {}", quote(names)));
}

}  // namespace jw
