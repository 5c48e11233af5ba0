#include "agent/script/options.hpp"

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/script/forms.hpp"

namespace jw {
namespace {

using Value = std::string_view;
using Apply = Result<> (*)(Wishes&, Value);

enum class Known {
    everywhere,
    in_batch,
    in_step,
    ours
};  // ours: never abbreviated, so that Slurm's stay as short

struct Option {
    std::string_view name;
    char letter;
    std::string_view value;  // its placeholder; in brackets if it is optional, and empty for a flag
    Apply apply;             // null: it means nothing on one node
    std::string_view help = {};
    Known known = Known::everywhere;
};

template <auto field>
Result<> text(Wishes& wishes, Value value) {
    wishes.*field = std::string(value);
    return {};
}

template <auto field, bool on = true>
Result<> flag(Wishes& wishes, Value /*value*/) {
    wishes.*field = on;
    return {};
}

template <auto field, auto parse>
Result<> parsed(Wishes& wishes, Value value) {
    wishes.*field = JW_TRY(parse(value));
    return {};
}

Result<> already_so(Wishes& /*wishes*/, Value /*value*/) {
    return {};
}

Result<int> cpus(Value value) {
    return parse_count(value, "CPUs");
}

Result<int> tasks(Value value) {
    return parse_count(value, "tasks");
}

Result<int> nodes(Value value) {
    const auto dash = value.find('-');

    if (dash != Value::npos) JW_TRY(parse_count(value.substr(dash + 1), "nodes"));
    return dash == 0 ? 1 : parse_count(value.substr(0, dash), "nodes", 0);
}

Result<std::optional<Amount>> gpus(Value value) {
    const std::vector<Amount> amounts = JW_TRY(parse_amounts(value, "gpu"));
    if (amounts.size() > 1)
        return fail("{} names several types", quote(value)).with_hint("use --gres for that");
    return amounts.empty() ? std::nullopt : std::optional(amounts.front());
}

Result<std::vector<Amount>> amounts(Value value) {
    return parse_amounts(value);
}

Result<int> nice(Value value) {
    const auto number = value.empty() ? 100 : parse_number<int>(value);
    return number ? Result(*number) : fail("{} is not a whole number", quote(value));
}

Result<bool> appending(Value value) {
    if (value != "append" && value != "truncate") return fail("{} is not append or truncate", quote(value));
    return value == "append";
}

Result<Duration> patience(Value value) {
    return Duration(JW_TRY(parse_count(value.empty() ? "0" : value, "seconds", 0)) * 1s);
}

Result<> array(Wishes& wishes, Value value) {
    JW_TRY(parse_array(value));
    wishes.array = value;
    return {};
}

Result<> begin(Wishes& wishes, Value value) {
    wishes.begin = JW_TRY(parse_begin(value, wishes.now));
    return {};
}

Result<> dependency(Wishes& wishes, Value value) {
    wishes.dependencies = JW_TRY(parse_dependencies(value));
    wishes.any_dependency = value.find('?') != Value::npos;
    return {};
}

/// As in Slurm, one good type among them is enough.
Result<> mail_types(Wishes& wishes, Value value) {
    wishes.mail.clear();
    std::optional<Error> unknown;
    for (const Value type : split(value, ",")) {
        const auto types = parse_mail_types(type);
        if (types) wishes.mail.insert(wishes.mail.end(), types->begin(), types->end());
        if (!types) unknown = types.error();
    }
    if (unknown && wishes.mail.empty()) return *unknown;
    if (unknown) wishes.warnings.push_back(unknown->message());
    return {};
}

Result<> exclusive(Wishes& wishes, Value value) {
    if (!value.empty() && value != "user" && value != "mcs")
        return fail("{} is not user or mcs", quote(value));
    wishes.exclusive = true;
    return {};
}

Result<> hint(Wishes& wishes, Value value) {
    if (!contains(std::array{"multithread", "nomultithread", "compute_bound", "memory_bound"}, value))
        return fail("{} is not multithread, nomultithread, compute_bound or memory_bound", quote(value));
    wishes.one_thread_a_core = value != "multithread";
    wishes.spread |= value == "memory_bound";
    return {};
}

Result<> threads_per_core(Wishes& wishes, Value value) {
    wishes.one_thread_a_core = JW_TRY(parse_count(value, "threads")) == 1;
    return {};
}

/// The first part is about nodes, and the second about sockets.
Result<> distribution(Wishes& wishes, Value value) {
    const auto parts = split(value.substr(0, value.find(',')), ":");
    for (const Value part : parts) {
        if (!contains(std::array{"*", "block", "cyclic", "fcyclic", "arbitrary"}, part) &&
            !part.starts_with("plane"))
            return fail("{} is not a distribution", quote(value))
                .with_hint("write block:block or block:cyclic");
        if (part == "arbitrary" || part.starts_with("plane"))
            wishes.ignore("--distribution=" + printable(part));
    }
    wishes.spread = parts.size() > 1 && parts[1].ends_with("cyclic");
    return {};
}

Result<> memory_binding(Wishes& wishes, Value value) {
    for (const Value word : split(value, ",")) {
        if (!contains(std::array{"local", "none", "no", "prefer", "quiet"}, word))
            return fail("{} is not supported", quote(word)).with_hint("write local, prefer or none");
    }
    wishes.bind_memory = value.find("local") != Value::npos && value.find("prefer") == Value::npos;
    return {};
}

Result<Binding> binding(Value value) {
    constexpr std::array<std::pair<Value, Binding>, 6> kinds{{{"none", Binding::none},
                                                              {"threads", Binding::threads},
                                                              {"rank", Binding::threads},
                                                              {"cores", Binding::cores},
                                                              {"sockets", Binding::sockets},
                                                              {"quiet", Binding::automatic}}};
    const Value word = value.substr(value.starts_with("quiet,") ? 6 : 0);
    const auto* kind = std::ranges::find_if(
        kinds, [&](const auto& k) { return word.size() > 1 && k.first.starts_with(word); });
    return kind != kinds.end()
               ? Result(kind->second)
               : fail("{} is not supported", quote(value)).with_hint("write cores, threads, sockets or none");
}

Result<> mpi(Wishes& /*wishes*/, Value value) {
    return value == "none"
               ? Result<>{}
               : fail("there is no {} here", quote(value)).with_hint("start MPI programs with mpirun");
}

Result<> workdir(Wishes& wishes, Value value) {
    wishes.warnings.emplace_back("Slurm has dropped --workdir; it is read as --chdir");
    wishes.directory = value;
    return {};
}

using W = Wishes;
constexpr auto batch = Known::in_batch;
constexpr auto step = Known::in_step;
constexpr auto ours = Known::ours;

// clang-format off
constexpr auto table = std::to_array<Option>({
    {"cpus-per-task", 'c', "N", parsed<&W::cpus_per_task, cpus>, "CPUs (hardware threads) for each task"},
    {"ntasks", 'n', "N", parsed<&W::ntasks, tasks>, "tasks, such as MPI ranks"},
    {"ntasks-per-node", 0, "N", parsed<&W::ntasks_per_node, tasks>},
    {"tasks-per-node", 0, "N", parsed<&W::ntasks_per_node, tasks>},
    {"nodes", 'N', "N", parsed<&W::nodes, nodes>},
    {"mincpus", 0, "N", parsed<&W::min_cpus, cpus>},
    {"max-tasks", 0, "N", parsed<&W::max_tasks, tasks>, "more tasks than --ntasks, if CPUs are free", ours},
    {"mem", 0, "SIZE", parsed<&W::memory, parse_memory_request>, "memory limit, such as 500M or 4G"},
    {"mem-per-cpu", 0, "SIZE", parsed<&W::memory_per_cpu, parse_memory_request>, "the same for each CPU"},
    {"mem-per-gpu", 0, "SIZE", parsed<&W::memory_per_gpu, parse_memory_request>},
    {"time", 't', "TIME", parsed<&W::time_limit, parse_time_limit>, "time limit: MIN, H:MIN:SEC, D-H, or such as 90s"},
    {"time-min", 0, "TIME", parsed<&W::time_min, parse_time_limit>, "take as little, if that starts it sooner"},
    {"gres", 0, "LIST", parsed<&W::gres, amounts>, "devices and the like: gpu:2, gpu:k80:1"},
    {"gpus", 'G', "[TYPE:]N", parsed<&W::gpus, gpus>},
    {"gpus-per-node", 0, "[TYPE:]N", parsed<&W::gpus, gpus>},
    {"gpus-per-task", 0, "[TYPE:]N", parsed<&W::gpus_per_task, gpus>},
    {"cpus-per-gpu", 0, "N", parsed<&W::cpus_per_gpu, cpus>},
    {"ntasks-per-gpu", 0, "N", parsed<&W::ntasks_per_gpu, tasks>},
    {"licenses", 'L', "LIST", parsed<&W::licenses, amounts>, "such as matlab:2"},
    {"tmp", 0, "SIZE", parsed<&W::tmp, parse_memory_request>, "scratch space in $TMPDIR"},
    {"exclusive", 0, "[user]", exclusive, "the whole node"},
    {"hint", 0, "HINT", hint, "nomultithread: a core for each CPU"},
    {"threads-per-core", 0, "N", threads_per_core},
    {"ntasks-per-core", 0, "N", threads_per_core},
    {"distribution", 'm', "HOW", distribution, "block:cyclic spreads it over the sockets"},
    {"mem-bind", 0, "HOW", memory_binding, "local: only the memory beside its CPUs"},
    {"job-name", 'J', "NAME", text<&W::name>, "default: the script's name"},
    {"partition", 'p', "NAME", text<&W::partition>, "default: the node's default"},
    {"qos", 'q', "NAME", text<&W::qos>, "default: the partition's default"},
    {"account", 'A', "NAME", text<&W::account>, "whose share it counts against"},
    {"comment", 0, "TEXT", text<&W::comment>},
    {"nodelist", 'w', "NODES", text<&W::nodelist>},
    {"exclude", 'x', "NODES", text<&W::exclude>},
    {"array", 'a', "TASKS", array, "such as 1-100, 1-9:2 or 1-100%5", batch},
    {"dependency", 'd', "LIST", dependency, "after, afterok, afternotok or afterany:JOB; singleton"},
    {"begin", 'b', "TIME", begin, "not before: now+1hour, 16:00, 2030-03-01T14:05"},
    {"hold", 'H', "", flag<&W::hold>, "wait for `agentctl release`"},
    {"nice", 0, "[N]", parsed<&W::nice, nice>, "lower its priority"},
    {"requeue", 0, "", flag<&W::requeue>, "run it again if the node restarts", batch},
    {"no-requeue", 0, "", flag<&W::requeue, false>, "", batch},
    {"signal", 0, "SIG", parsed<&W::signal, parse_signal_order>, "[B:]SIGNAL[@SECONDS] before the limit; B: to the script"},
    {"mail-type", 0, "LIST", mail_types, "BEGIN, END, FAIL, ALL, TIME_LIMIT_80 and others"},
    {"mail-user", 0, "ADDRESS", text<&W::mail_user>, "default: you"},
    {"output", 'o', "FILE", text<&W::output>, "%j is the job's id, and %x its name"},
    {"error", 'e', "FILE", text<&W::error>, "default: with the output"},
    {"input", 'i', "FILE", text<&W::input>, "", batch},
    {"open-mode", 0, "HOW", parsed<&W::append, appending>},
    {"chdir", 'D', "DIR", text<&W::directory>, "where it runs; default: here"},
    {"workdir", 0, "DIR", workdir, "", ours},
    {"export", 0, "LIST", text<&W::exports>, "ALL, NONE, or variables: ALL,A=1"},
    {"get-user-env", 0, "[HOW]", flag<&W::log_in>, "", batch},
    {"no-thread-presets", 0, "", flag<&W::no_presets>, "leave OMP_NUM_THREADS and its kin unset", ours},
    {"wrap", 0, "COMMAND", text<&W::wrap>, "run this with sh, in place of a script", batch},
    {"parsable", 0, "", flag<&W::parsable>, "print the job's id alone", batch},
    {"wait", 'W', "", flag<&W::wait>, "return when it has ended, with its exit status", batch},
    {"test-only", 0, "", flag<&W::test_only>, "only ask whether the node would take it", batch},
    {"pty", 0, "", flag<&W::pty>, "give it a terminal", step},
    {"immediate", 'I', "[SECONDS]", parsed<&W::immediate, patience>, "give up unless it starts by then", step},
    {"cpu-bind", 0, "HOW", parsed<&W::binding, binding>, "each task to its cores, threads or sockets; or none", step},
    {"cpu_bind", 0, "HOW", parsed<&W::binding, binding>, "", ours},
    {"overlap", 0, "", flag<&W::overlap>, "share CPUs with the job's other steps", step},
    {"label", 'l', "", flag<&W::label>, "put the task's number before each line", step},
    {"kill-on-bad-exit", 'K', "[1]", [](W& w, Value on) { w.kill_on_bad_exit = on != "0"; return Result<>{}; }, "end all tasks when one fails", step},
    {"mpi", 0, "TYPE", mpi, "", step},
    {"exact", 0, "", already_so, "", step},
    {"unbuffered", 'u', "", already_so, "", step},
    {"preserve-env", 'E', "", already_so, "", step},
    {"kill-on-invalid-dep", 0, "yes", [](W& w, Value on) { if (on != "yes") w.ignore("--kill-on-invalid-dep=no"); return Result<>{}; }, "", batch},
    {"ignore-pbs", 0, "", already_so, "", batch},
    {"quiet", 'Q', "", flag<&W::quiet>},
    {"json", 0, "", flag<&W::json>, "print JSON", ours},
    {"socket", 0, "PATH", text<&W::socket>, "the daemon's socket", ours},
    {"help", 'h', "", flag<&W::help>, "print this"},
    {"usage", 0, "", flag<&W::help>},

    {"acctg-freq", 0, "X", {}}, {"batch", 0, "X", {}}, {"bb", 0, "X", {}}, {"bbf", 0, "X", {}},
    {"cluster", 0, "X", {}}, {"clusters", 'M', "X", {}}, {"cluster-constraint", 0, "X", {}}, {"constraint", 'C', "X", {}},
    {"contiguous", 0, "", {}}, {"core-spec", 'S', "X", {}}, {"cores-per-socket", 0, "X", {}}, {"cpu-freq", 0, "X", {}},
    {"deadline", 0, "X", {}}, {"delay-boot", 0, "X", {}}, {"extra-node-info", 'B', "X", {}}, {"gpu-bind", 0, "X", {}},
    {"gpu-freq", 0, "X", {}}, {"gres-flags", 0, "X", {}}, {"mcs-label", 0, "X", {}}, {"network", 0, "X", {}},
    {"no-kill", 'k', "[X]", {}}, {"ntasks-per-socket", 0, "X", {}}, {"overcommit", 'O', "", {}},
    {"oversubscribe", 's', "", {}}, {"power", 0, "X", {}}, {"prefer", 0, "X", {}}, {"priority", 0, "X", {}},
    {"profile", 0, "X", {}}, {"propagate", 0, "[X]", {}}, {"reboot", 0, "", {}}, {"reservation", 0, "X", {}},
    {"share", 0, "", {}, "", ours}, {"sockets-per-node", 0, "X", {}}, {"spread-job", 0, "", {}}, {"switches", 0, "X", {}},
    {"thread-spec", 0, "X", {}}, {"use-min-nodes", 0, "", {}}, {"verbose", 'v', "", {}}, {"wait-all-nodes", 0, "X", {}},
    {"wckey", 0, "X", {}}});
// clang-format on

bool is_in(const Option& option, Front front) {
    return option.known != (front == Front::batch ? Known::in_step : Known::in_batch);
}

Result<const Option*> find_long(std::string_view name, Front front) {
    std::vector<const Option*> candidates;
    std::vector<std::string> spelled;
    std::vector<std::string> all;
    for (const Option& option : table) {
        if (option.name == name && is_in(option, front)) return &option;
        if (option.name == name)
            return fail("--{} is an option of {} only", name, front == Front::batch ? "srun" : "sbatch");
        if (!is_in(option, front)) continue;
        all.emplace_back(option.name);
        if (option.known == ours || !option.name.starts_with(name)) continue;
        candidates.push_back(&option);
        spelled.push_back(fmt::format("--{}", option.name));
    }
    if (candidates.size() == 1) return candidates.front();
    if (!candidates.empty())
        return fail("--{} is ambiguous", printable(name)).with_hint("it may be " + join(spelled, ", "));
    const auto meant = closest_word(name, all);
    return fail("--{} is not an option that this node supports", printable(name))
        .with_hint(meant ? fmt::format("did you mean --{}?", *meant)
                         : "if it is another site's own, remove it");
}

Result<> apply(const Option& option, Value value, Wishes& wishes) {
    wishes.given.emplace_back(option.name);
    if (option.apply != nullptr) return option.apply(wishes, value);
    wishes.ignore(fmt::format("--{}", option.name));
    return {};
}

/// Takes the option's value from the next word if it needs one and has none.
Result<> take(const Option& option, std::optional<Value> value, std::span<const Word>& rest, Wishes& wishes) {
    const bool optional = option.value.starts_with('[') && option.value.ends_with(']');
    if (value && option.value.empty()) return fail("--{} takes no value", option.name);
    if (!value && !option.value.empty() && !optional) {
        if (rest.empty()) return fail("--{} needs a value", option.name);
        value = rest.front().text;
        rest = rest.subspan(1);
        if (value->starts_with("--"))
            wishes.warnings.push_back(fmt::format("--{} has no value of its own, and takes {} for one",
                                                  option.name, quote(*value)));
    }
    const auto applied = apply(option, value.value_or(""), wishes);
    if (applied) return applied;
    const bool spaced = value.value_or("").starts_with('=');
    return fail("--{}: {}", option.name, applied.error().what)
        .with_hint(spaced ? "put no space before the =, and no = after a single letter"
                          : applied.error().hint);
}

Result<> read_long(Value word, Front front, std::span<const Word>& rest, Wishes& wishes) {
    const auto equals = word.find('=');
    const Option* option = JW_TRY(find_long(word.substr(0, equals), front));
    return take(*option, equals == Value::npos ? std::nullopt : std::optional(word.substr(equals + 1)), rest,
                wishes);
}

Result<> read_letters(Value letters, Front front, std::span<const Word>& rest, Wishes& wishes) {
    const Value name = letters.substr(0, letters.find('='));
    const bool lacks_a_dash = std::ranges::find(table, name, &Option::name) != table.end();
    for (; !letters.empty(); letters.remove_prefix(1)) {
        const auto* option = std::ranges::find_if(
            table, [&](const Option& o) { return o.letter == letters.front() && is_in(o, front); });
        const bool has_value = option != table.end() && !option->value.empty() && letters.size() > 1;
        const auto taken =
            option == table.end() || letters.front() == '\0'
                ? fail("-{} is not an option that this node supports", printable(letters.substr(0, 1)))
                : take(*option, has_value ? std::optional(letters.substr(1)) : std::nullopt, rest, wishes);
        const std::string fix = fmt::format("write --{} with two dashes", name);
        if (!taken) return lacks_a_dash ? taken.error().with_hint(fix) : taken.error();
        if (!has_value) continue;
        if (lacks_a_dash)
            wishes.warnings.push_back(
                fmt::format("-{} is read as -{} with a value; {}", name, letters.front(), fix));
        break;
    }
    return {};
}

}  // namespace

Result<std::span<const Word>> read_options(std::span<const Word> words, Front front, Wishes& wishes) {
    while (!words.empty() && words.front().text.starts_with('-') && words.front().text != "-") {
        const Word& word = words.front();
        const Value text = word.text;
        words = words.subspan(1);
        if (text == "--") break;
        const auto read = text.starts_with("--") ? read_long(text.substr(2), front, words, wishes)
                                                 : read_letters(text.substr(1), front, words, wishes);
        if (read) continue;
        return text.substr(1).starts_with("\xe2") ? stray_word(word) : word.blame(read.error());
    }
    return words;
}

Result<> set_option(std::string_view name, std::string_view value, Wishes& wishes) {
    return apply(*JW_TRY(find_long(name, Front::batch)), value, wishes);
}

Result<> set_by_variable(std::string_view variable, std::string_view value, Wishes& wishes) {
    constexpr auto read = std::to_array<std::string_view>(
        {"account",      "array-inx",  "distribution",  "error",         "exclusive",
         "export",       "gpus",       "gpus-per-node", "gpus-per-task", "gres",
         "hint",         "input",      "job-name",      "mem-per-cpu",   "mem-per-gpu",
         "mem-per-node", "no-requeue", "open-mode",     "output",        "partition",
         "qos",          "requeue",    "signal",        "timelimit",     "wait"});
    const std::string name = lower_case(replace_all(variable.substr(variable.find('_') + 1), "_", "-"));
    if (!contains(read, name)) {
        wishes.ignore(printable(variable));
        return {};
    }
    if (name.starts_with("mem-"))
        wishes.memory = wishes.memory_per_cpu = wishes.memory_per_gpu = std::nullopt;
    return set_option(name == "array-inx"      ? "array"
                      : name == "mem-per-node" ? "mem"
                      : name == "timelimit"    ? "time"
                                               : name,
                      name == "exclusive" ? "" : value, wishes);
}

std::string describe_options(Front front) {
    std::string text = "Options, of which these are the usual ones:\n";
    for (const Option& option : table) {
        if (option.help.empty() || !is_in(option, front)) continue;
        const std::string value = option.value.starts_with('[') ? fmt::format("[={}", option.value.substr(1))
                                                                : fmt::format(" {}", option.value);
        text +=
            fmt::format("  {:<4}{:<22} {}\n", option.letter == 0 ? "" : fmt::format("-{},", option.letter),
                        fmt::format("--{}{}", option.name, value), option.help);
    }
    return text;
}

}  // namespace jw
