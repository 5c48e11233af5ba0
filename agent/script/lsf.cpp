// bsub's options, put in terms of the one table.

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/script/forms.hpp"
#include "agent/script/options.hpp"

namespace jw {
namespace {

using Value = std::string_view;

/// "name[1-10]%2"
Result<> name(Wishes& wishes, Value value) {
    const auto bracket = value.find('[');
    wishes.name = value.substr(0, bracket);
    if (bracket == Value::npos) return {};
    if (value.find(']') == Value::npos) return fail("{} lacks a ]", quote(value));
    return set_option("array", replace_all(value.substr(bracket + 1), "]", ""), wishes);
}

Result<> slots(Wishes& wishes, Value value) {
    const auto comma = value.find(',');
    JW_TRY(set_option("ntasks", trim(value.substr(0, comma)), wishes));
    wishes.max_tasks.reset();
    return comma == Value::npos ? Result<>{} : set_option("max-tasks", trim(value.substr(comma + 1)), wishes);
}

/// [HOURS:]MINUTES, where Slurm would read MINUTES:SECONDS.
Result<> run_limit(Wishes& wishes, Value value) {
    const auto colons = std::ranges::count(value, ':');
    if (colons > 1 || value.find_first_not_of("0123456789:") != Value::npos ||
        !set_option("time", fmt::format("{}{}", value, colons == 1 ? ":00" : ""), wishes))
        return fail("{} is not a run limit", quote(value)).with_hint("write MINUTES or HOURS:MINUTES");
    return {};
}

Result<> begin_time(Wishes& wishes, Value value) {
    const auto parts = split(value, ":");
    if (parts.size() == 2) return set_option("begin", value, wishes);
    if (parts.size() != 5) return fail("{} is not HOUR:MINUTE or YEAR:MONTH:DAY:HOUR:MINUTE", quote(value));
    return set_option(
        "begin", fmt::format("{}-{}-{}T{}:{}", parts[0], parts[1], parts[2], parts[3], parts[4]), wishes);
}

template <auto field, bool appends>
Result<> file(Wishes& wishes, Value value) {
    wishes.*field = replace_all(replace_all(replace_all(value, "%", "%%"), "%%J", "%A"), "%%I", "%a");
    if (field == &Wishes::output) wishes.append = appends;
    return {};
}

/// The larger of the limit and the reservation, so that neither kills a job that LSF would let run.
void raise(std::optional<Bytes>& memory, Bytes size) {
    memory = std::max(memory.value_or(Bytes{}), size);
}

Result<> memory_limit(Wishes& wishes, Value value) {
    raise(wishes.memory, JW_TRY(parse_memory_request(value.substr(0, value.find('!')))));
    if (parse_number<std::uint64_t>(value))
        wishes.warnings.push_back(fmt::format("-M {0} has no unit, and is read as {0}MB", value));
    return {};
}

Result<> reserve(Wishes& wishes, Value resource, Value amount) {
    const bool each = amount.ends_with("/task");
    amount = amount.substr(0, amount.find('/'));
    if (resource == "mem") {
        raise(each ? wishes.memory_per_cpu : wishes.memory, JW_TRY(parse_memory_request(amount)));
        return {};
    }
    if (resource.starts_with("ngpus")) return set_option(each ? "gpus-per-task" : "gpus", amount, wishes);
    if (resource == "tmp") return set_option("tmp", amount, wishes);
    if (resource == "duration" || resource == "decay" || resource == "swp") {
        wishes.ignore(fmt::format("rusage[{}]", resource));
        return {};
    }
    if (!parse_memory_request(amount))
        return fail("{} is not an amount of {}", quote(amount), printable(resource));
    for (const Amount& counted : JW_TRY(parse_amounts(amount, resource))) wishes.gres.push_back(counted);
    return {};
}

Result<> requirement(Wishes& wishes, Value section, Value term) {
    const Value key = trim(term.substr(0, term.find_first_of("=(")));
    const Value value = trim(term.substr(std::min(term.find_first_of("=("), term.size() - 1) + 1));
    if (section == "rusage") return reserve(wishes, key, value);
    if (section == "span" && key == "ptile") return set_option("ntasks-per-node", value, wishes);
    if (section == "span" && key == "hosts" && value == "1") return set_option("nodes", value, wishes);
    if (section == "affinity" && (key == "core" || key == "cpu" || key == "thread")) {
        wishes.one_thread_a_core = key == "core";
        return set_option("cpus-per-task", value.empty() ? "1" : value.substr(0, value.find_first_of(",)")),
                          wishes);
    }
    if (section == "affinity" && key == "distribute") {
        wishes.spread = value.starts_with("balance");
    } else {
        wishes.ignore(printable(fmt::format("{}[{}]", section, key)));
    }
    return {};
}

/// "select[...] rusage[mem=100:scratch=5] span[hosts=1]". What is in no section selects hosts.
Result<> requirements(Wishes& wishes, Value value) {
    if (value.find("*{") != Value::npos)
        return fail("a compound requirement asks for several kinds of host")
            .with_hint("ask for one, with span[hosts=1]");
    for (value = trim(value); !value.empty();) {
        const auto open = value.find('[');
        const auto close = value.find(']');
        if (open != Value::npos && (close == Value::npos || close < open))
            return fail("{} lacks a ]", quote(value));
        const Value section = open == Value::npos ? value : trim(value.substr(0, open));
        if (section.starts_with(';')) return fail("a ; follows the requirement").with_hint("remove it");
        if (section == "rusage" || section == "span" || section == "affinity") {
            if (open == Value::npos) return fail("{} lacks its [...]", section);
            for (const Value term : split(value.substr(open + 1, close - open - 1), ":,"))
                JW_TRY(requirement(wishes, section, term));
        } else {
            wishes.ignore("-R " + (open == Value::npos ? "select" : printable(section)));
        }
        value = open == Value::npos ? "" : trim(value.substr(close + 1));
    }
    return {};
}

Result<> gpu(Wishes& wishes, Value value) {
    std::string count = "1";
    std::string type;
    for (const Value term : split(value == "-" ? "" : value, ":")) {
        const Value key = term.substr(0, term.find('='));
        if (key == "num" || key == "gmodel")
            (key == "num" ? count : type) = term.substr(std::min(key.size() + 1, term.size()));
        if (key != "num" && key != "gmodel") wishes.ignore("-gpu " + printable(key));
    }
    const std::string number = count.substr(0, count.find('/'));
    JW_TRY(parse_count(number, "GPUs", 0));
    return set_option(count.ends_with("/task") ? "gpus-per-task" : "gpus", type + ":" + number, wishes);
}

/// "done(1) && ended(name)". A job may be named, and "name[*]" is a whole array.
Result<> condition(Wishes& wishes, Value value) {
    constexpr std::array<std::pair<Value, After>, 4> kinds{{{"done", After::success},
                                                            {"ended", After::end},
                                                            {"exit", After::failure},
                                                            {"started", After::start}}};
    const Error unsupported =
        fail("{} is not a dependency that this node knows", quote(value))
            .with_hint("join done(JOB), ended(JOB), exit(JOB) or started(JOB) with && or with ||");
    wishes.any_dependency = value.find('|') != Value::npos;
    if (wishes.any_dependency && value.find('&') != Value::npos) return unsupported;
    wishes.dependencies.clear();
    for (const Value term : split(value, "&|")) {
        auto parts = split(term, "() '\"");
        if (parts.size() == 1) parts.insert(parts.begin(), "done");
        const auto* kind = parts.size() == 2
                               ? std::ranges::find(kinds, parts[0], &std::pair<Value, After>::first)
                               : kinds.end();
        if (kind == kinds.end()) return unsupported;
        const std::string job = replace_all(replace_all(replace_all(parts[1], "[*]", ""), "[", "_"), "]", "");
        if (job.find_first_of("*,!") != std::string::npos) return unsupported;
        wishes.dependencies.push_back({kind->second, printable(job)});
    }
    return {};
}

Result<> environment(Wishes& wishes, Value value) {
    std::vector<std::string> items;
    for (const Value item : split(value, ",")) {
        if (trim(item).starts_with('~'))
            return fail("leaving a variable out with ~ is not supported").with_hint("unset it in the script");
        items.push_back(trim(item) == "all" || trim(item) == "none" ? upper_case(trim(item))
                                                                    : std::string(trim(item)));
    }
    wishes.exports = join(items, ",");
    return {};
}

template <MailType type>
Result<> mail(Wishes& wishes, Value /*value*/) {
    wishes.mail.push_back(type);
    return {};
}

Result<> login_shell(Wishes& wishes, Value value) {
    wishes.shell = value;
    wishes.log_in = true;
    return {};
}

template <bool with_terminal>
Result<> interactive(Wishes& wishes, Value /*value*/) {
    wishes.interactive = true;
    wishes.pty = with_terminal;
    return {};
}

struct BsubOption {
    Value name;
    bool has_value;
    Value same_as = {};                           // in the one table
    Result<> (*apply)(Wishes&, Value) = nullptr;  // with neither, it means nothing on one node
};

// clang-format off
constexpr auto bsub_options = std::to_array<BsubOption>({
    {"J", true, {}, name}, {"n", true, {}, slots}, {"W", true, {}, run_limit}, {"M", true, {}, memory_limit},
    {"R", true, {}, requirements}, {"gpu", true, {}, gpu}, {"w", true, {}, condition}, {"b", true, {}, begin_time},
    {"o", true, {}, file<&Wishes::output, true>}, {"oo", true, {}, file<&Wishes::output, false>},
    {"e", true, {}, file<&Wishes::error, true>}, {"eo", true, {}, file<&Wishes::error, false>},
    {"i", true, {}, file<&Wishes::input, false>}, {"env", true, {}, environment}, {"L", true, {}, login_shell},
    {"B", false, {}, mail<MailType::begin>}, {"N", false, {}, mail<MailType::end>},
    {"I", false, {}, interactive<false>}, {"Ip", false, {}, interactive<true>}, {"Is", false, {}, interactive<true>},
    {"q", true, "partition"}, {"P", true, "account"}, {"cwd", true, "chdir"}, {"u", true, "mail-user"},
    {"nnodes", true, "nodes"}, {"Jd", true, "comment"}, {"x", false, "exclusive"}, {"H", false, "hold"},
    {"K", false, "wait"}, {"r", false, "requeue"}, {"rn", false, "no-requeue"}, {"h", false, "help"},
    {"-help", false, "help"},
    {"a", true}, {"alloc_flags", true}, {"app", true}, {"c", true}, {"extsched", true}, {"G", true}, {"g", true},
    {"m", true}, {"network", true}, {"sla", true}, {"sp", true}, {"U", true}, {"We", true}});
// clang-format on

Result<> read_one(const Word& word, std::span<const Word>& rest, Wishes& wishes) {
    const Value spelled = Value(word.text).substr(1);
    const auto* option = std::ranges::find(bsub_options, spelled, &BsubOption::name);
    std::optional<Value> value;
    if (option == bsub_options.end() && spelled.size() > 1 &&
        std::isdigit(static_cast<unsigned char>(spelled[1])) != 0) {
        option = std::ranges::find(bsub_options, spelled.substr(0, 1), &BsubOption::name);  // -n4
        value = spelled.substr(1);
    }
    if (option == bsub_options.end() || (value && !option->has_value))
        return fail("{} is not an option of bsub that this node supports", quote(word.text));
    if (option->has_value && !value) {
        if (rest.empty() || rest.front().where != word.where) return fail("-{} needs a value", option->name);
        value = rest.front().text;
        rest = rest.subspan(1);
    }
    if (option->apply == nullptr && option->same_as.empty()) {
        wishes.ignore(fmt::format("-{}", option->name));
        return {};
    }
    const auto applied = option->apply != nullptr ? option->apply(wishes, value.value_or(""))
                                                  : set_option(option->same_as, value.value_or(""), wishes);
    return applied ? applied
                   : fail("-{}: {}", option->name, applied.error().what).with_hint(applied.error().hint);
}

}  // namespace

Result<std::span<const Word>> read_lsf_options(std::span<const Word> words, Wishes& wishes) {
    while (!words.empty() && words.front().text.starts_with('-')) {
        const Word& word = words.front();
        words = words.subspan(1);
        if (const auto read = read_one(word, words, wishes); !read) return word.blame(read.error());
    }
    if (wishes.ntasks && wishes.ntasks_per_node)
        wishes.nodes = (*wishes.ntasks + *wishes.ntasks_per_node - 1) / *wishes.ntasks_per_node;
    if (wishes.memory && wishes.memory_per_cpu) {
        raise(wishes.memory, *wishes.memory_per_cpu * std::min(wishes.ntasks.value_or(1), 8192));
        wishes.memory_per_cpu.reset();
    }
    return words;
}

}  // namespace jw
