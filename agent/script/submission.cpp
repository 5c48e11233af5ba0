#include "agent/script/submission.hpp"

#include <algorithm>

#include "agent/base/indices.hpp"
#include "agent/base/text.hpp"
#include "agent/script/directives.hpp"
#include "agent/script/environment.hpp"
#include "agent/script/file_names.hpp"
#include "agent/script/forms.hpp"

namespace jw {
namespace {

/// Products of counts stop here, past anything that a node has.
long bounded(long count) {
    return std::min(count, Indices::most);
}

long gpus_named(const Wishes& wishes) {
    long count = 0;
    for (const Amount& amount : wishes.gres) count += amount.name == "gpu" ? amount.count : 0;
    return bounded(wishes.gpus ? wishes.gpus->count : count);
}

long tasks_wished(const Wishes& wishes) {
    if (wishes.ntasks) return *wishes.ntasks;
    if (wishes.ntasks_per_node) return *wishes.ntasks_per_node;
    if (wishes.gpus_per_task && gpus_named(wishes) > 0)
        return std::max(gpus_named(wishes) / wishes.gpus_per_task->count, 1L);
    return bounded(wishes.ntasks_per_gpu.value_or(0) * gpus_named(wishes));
}

long gpus_wished(const Wishes& wishes) {
    if (wishes.gpus_per_task)
        return bounded(wishes.gpus_per_task->count * std::max(tasks_wished(wishes), 1L));
    if (gpus_named(wishes) > 0 || !wishes.ntasks_per_gpu) return gpus_named(wishes);
    return (tasks_wished(wishes) + *wishes.ntasks_per_gpu - 1) / *wishes.ntasks_per_gpu;
}

std::vector<Amount> resources_of(const Wishes& wishes) {
    std::vector<Amount> all = wishes.gres;
    if (const long gpus = gpus_wished(wishes);
        gpus > 0 && (wishes.gpus || wishes.gpus_per_task || gpus_named(wishes) == 0)) {
        std::erase_if(all, [](const Amount& amount) { return amount.name == "gpu"; });
        all.push_back({"gpu", wishes.gpus_per_task.value_or(wishes.gpus.value_or(Amount{})).type, gpus});
    }
    all.insert(all.end(), wishes.licenses.begin(), wishes.licenses.end());
    if (wishes.tmp > Bytes{})
        all.push_back(
            {"tmp", "", std::max<std::int64_t>(static_cast<std::int64_t>(wishes.tmp->count >> 20U), 1)});
    return all;
}

/// A value in quotes may hold commas: A='1,2',B=3.
std::vector<std::string> split_exports(std::string_view list) {
    std::vector<std::string> items(1);
    for (std::size_t at = 0; at < list.size(); ++at) {
        const bool opens = (list[at] == '"' || list[at] == '\'') && items.back().ends_with('=');
        if (const auto close = opens ? list.find(list[at], at + 1) : std::string_view::npos;
            close != std::string_view::npos) {
            items.back() += list.substr(at + 1, close - at - 1);
            at = close;
        } else if (list[at] == ',') {
            items.emplace_back();
        } else {
            items.back() += list[at];
        }
    }
    std::erase(items, "");
    return items;
}

bool has_nul(const std::string& text) {
    return text.find('\0') != std::string::npos;
}

}  // namespace

long cpus_wished(const Wishes& wishes) {
    const long tasks = tasks_wished(wishes);
    const long for_tasks =
        tasks > 0 || wishes.cpus_per_task ? std::max(tasks, 1L) * wishes.cpus_per_task.value_or(1) : 0;
    return std::max({for_tasks, wishes.cpus_per_gpu.value_or(0) * gpus_wished(wishes),
                     long{wishes.min_cpus.value_or(0)}});
}

Result<Request> request_of(const Wishes& wishes) {
    const int by_tasks = wishes.ntasks && wishes.ntasks_per_node
                             ? (*wishes.ntasks + *wishes.ntasks_per_node - 1) / *wishes.ntasks_per_node
                             : 1;
    if (const int nodes = std::max(wishes.nodes.value_or(1), by_tasks); nodes > 1) {
        return fail("the job asks for {} nodes, but jobwarden schedules only this one", nodes)
            .with_hint(
                "ask for one node; for work across nodes, run jobwarden beside Slurm and submit there");
    }
    for (const Wishes::Text& pattern : {wishes.output, wishes.error, wishes.input})
        JW_TRY(expand_file_pattern(pattern.value_or(""), {}));
    if (wishes.time_limit > 0s && wishes.time_min > wishes.time_limit)
        return fail("--time-min is longer than the time limit");
    const ArraySpec array = wishes.array ? JW_TRY(parse_array(*wishes.array)) : ArraySpec{};
    if (wishes.memory_per_gpu && gpus_wished(wishes) == 0)
        return fail("--mem-per-gpu needs a request for GPUs");
    const auto memory_of_gpus = std::min(wishes.memory_per_gpu.value_or(Bytes{}), gib(4096)) *
                                static_cast<double>(gpus_wished(wishes));
    return Request{.name = printable(wishes.name.value_or(""), 128),
                   .partition = printable(wishes.partition.value_or("")),
                   .cpus = static_cast<int>(bounded(cpus_wished(wishes))),
                   .memory = wishes.memory_per_gpu ? memory_of_gpus : wishes.memory,
                   .time_limit = wishes.time_limit,
                   .mail_user = printable(wishes.mail_user.value_or("")),
                   .qos = printable(wishes.qos.value_or("")),
                   .account = printable(wishes.account.value_or("")),
                   .max_cpus = static_cast<int>(
                       bounded(long{wishes.max_tasks.value_or(0)} * wishes.cpus_per_task.value_or(1))),
                   .memory_per_cpu = wishes.memory_per_cpu,
                   .time_min = wishes.time_min,
                   .begin = wishes.begin,
                   .resources = resources_of(wishes),
                   .nice = wishes.nice,
                   .exclusive = wishes.exclusive,
                   .interactive = wishes.interactive,
                   .requeue = wishes.requeue,
                   .tasks = static_cast<int>(tasks_wished(wishes)),
                   .cpus_per_task = wishes.cpus_per_task.value_or(0),
                   .one_thread_a_core = wishes.one_thread_a_core,
                   .spread = wishes.spread,
                   .bind_memory = wishes.bind_memory,
                   .array = array.tasks,
                   .array_limit = array.limit,
                   .dependencies = wishes.dependencies,
                   .any_dependency = wishes.any_dependency,
                   .mail = wishes.mail,
                   .signal = wishes.signal,
                   .dialect = wishes.dialect,
                   .comment = printable(wishes.comment.value_or(""), 1024)};
}

std::vector<std::string> exported(const Wishes& wishes, const std::vector<std::string>& environment,
                                  const std::vector<std::string>& basics) {
    const std::string list = wishes.exports.value_or("ALL");
    const std::vector<std::string> items = split_exports(list);
    const auto has = [&](std::string_view word) {
        return std::ranges::any_of(items, [&](const auto& item) { return upper_case(item) == word; });
    };
    const Environment own(environment);
    Environment passed(has("ALL") ? environment : has("NIL") ? std::vector<std::string>{} : basics);
    for (const std::string_view item : items) {
        const std::string_view name = item.substr(0, item.find('='));
        const auto value =
            name == item ? own.get(name) : std::optional(std::string(item.substr(name.size() + 1)));
        if (value) passed.set(name, *value);
    }
    if (wishes.dialect == Dialect::pbs) {
        for (const char* name : {"HOME", "LOGNAME", "PATH", "SHELL", "LANG"}) {
            if (const auto value = own.get(name)) passed.set(fmt::format("PBS_O_{}", name), *value);
        }
    }
    return passed.entries();
}

std::vector<std::string> warnings_of(const Wishes& wishes) {
    std::vector<std::string> warnings;
    for (const std::string& warning : wishes.warnings) {
        if (!contains(warnings, warning)) warnings.push_back(warning);
    }
    if (!wishes.ignored.empty())
        warnings.push_back(fmt::format("no effect on this node: {}", join(wishes.ignored, ", ")));
    return warnings;
}

Result<> check_launch(const Launch& launch) {
    if (trim(launch.script).empty()) return fail("the script is empty");
    if (launch.script.size() > largest_script)
        return fail("the script is larger than {}", format_size({largest_script}));
    if (!launch.directory.starts_with('/')) return fail("the working directory is not an absolute path");
    if (launch.output.empty()) return fail("the output file has no name");
    if (has_nul(launch.script) ||
        has_nul(launch.directory + launch.output + launch.error + launch.input + launch.shell +
                launch.submit_directory) ||
        std::ranges::any_of(launch.arguments, has_nul) || std::ranges::any_of(launch.environment, has_nul)) {
        return fail("the script, a path, an argument or a variable holds a NUL byte");
    }
    for (const std::string& pattern : {launch.output, launch.error, launch.input})
        JW_TRY(expand_file_pattern(pattern, {}));
    return {};
}

}  // namespace jw
