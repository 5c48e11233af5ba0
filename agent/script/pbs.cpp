// qsub's options, of both OpenPBS and Torque, put in terms of the one table.

#include <algorithm>

#include "agent/base/text.hpp"
#include "agent/script/forms.hpp"
#include "agent/script/options.hpp"

namespace jw {
namespace {

using Value = std::string_view;

std::pair<Value, Value> key_and_value(Value term) {
    const auto equals = term.find('=');
    return {trim(term.substr(0, equals)), equals == Value::npos ? "" : trim(term.substr(equals + 1))};
}

/// Without a unit it is in bytes, where Slurm would read MiB.
Result<Bytes> parse_pbs_size(Value text) {
    const auto bytes =
        parse_number<std::uint64_t>(lower_case(text).ends_with('b') ? text.substr(0, text.size() - 1) : text);
    if (!bytes) return parse_memory_request(text);
    if (*bytes < mib(1).count)
        return fail("{} is read as bytes, which is too little", quote(text))
            .with_hint("add a unit, such as mb or gb");
    return Bytes{*bytes};
}

/// [[[DAYS:]HOURS:]MINUTES:]SECONDS
Result<Duration> parse_walltime(Value text) {
    constexpr std::array<std::chrono::seconds, 4> units{1s, 1min, 1h, 24h};
    const auto fields = split(text, ":");
    const Error malformed =
        fail("{} is not a walltime", quote(text)).with_hint("write HOURS:MINUTES:SECONDS");
    if (fields.size() > units.size() || std::ssize(fields) != std::ranges::count(text, ':') + 1)
        return malformed;
    std::chrono::seconds total{};
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const auto count = parse_number<std::uint32_t>(fields[fields.size() - 1 - i]);
        if (!count) return malformed;
        total += *count * units.at(i);
    }
    return total > 3650 * 24h ? malformed : Result<Duration>(total);
}

class Reader {
public:
    explicit Reader(Wishes& wishes) : wishes_(wishes) {}

    Result<> option(char letter, Value value) {
        constexpr std::array<std::pair<char, Value>, 9> same{{{'N', "job-name"},
                                                              {'A', "account"},
                                                              {'t', "array"},
                                                              {'J', "array"},
                                                              {'d', "chdir"},
                                                              {'w', "chdir"},
                                                              {'h', "hold"},
                                                              {'M', "mail-user"},
                                                              {'q', "partition"}}};
        if (letter == 'M' || letter == 'S') value = value.substr(0, value.find(','));
        if (letter == 'q' || letter == 'S') value = value.substr(0, value.find('@'));
        if (const auto* found = std::ranges::find(same, letter, &std::pair<char, Value>::first);
            found != same.end())
            return set_option(found->second, value, wishes_);
        switch (letter) {
        case 'l':
            for (const Value term : split(value, ",")) JW_TRY(resource(term));
            break;
        case 'W': return attribute(value);
        case 'm': return mail(value);
        case 'j':
            if (value != "oe" && value != "eo" && value != "n")
                return fail("{} is not oe, eo or n", quote(value));
            join_ = value;
            break;
        case 'r': return set_option(value == "y" ? "requeue" : "no-requeue", "", wishes_);
        case 'o': wishes_.output = path(value); break;
        case 'e': wishes_.error = path(value); break;
        case 'S': wishes_.shell = value; break;
        case 'V': exports_.insert(exports_.begin(), "ALL"); break;
        case 'v': exports_.emplace_back(value); break;
        case 'P':
        case 'p':
        case 'k':
        case 'c': wishes_.ignore(fmt::format("-{}", letter)); break;
        default: return fail("this node does not support that option of qsub");
        }
        return {};
    }

    /// What depends on options that may come in any order.
    void finish() {
        if (chunks_ > 0 && scatter_) wishes_.nodes = chunks_;
        const int together = scatter_ ? 1 : chunks_;
        if (chunk_memory_) wishes_.memory = *chunk_memory_ * std::min(together, 8192);
        if (wishes_.gpus && chunks_ > 0) wishes_.gpus->count *= together;
        if (!wishes_.memory) wishes_.memory = virtual_memory_;
        if (wishes_.memory) wishes_.memory_per_cpu.reset();
        wishes_.exports = exports_.empty() ? "NONE" : join(exports_, ",");
        wishes_.log_in = true;

        const auto default_file = [&](char kind) {
            return fmt::format("%x.{}{}", kind, wishes_.array ? "%A.%a" : "%j");
        };
        for (const auto& [file, kind] : {std::pair{&wishes_.output, 'o'}, {&wishes_.error, 'e'}}) {
            if (!*file || (*file)->ends_with('/')) *file = file->value_or("") + default_file(kind);
        }
        if (join_ == "eo") wishes_.output = wishes_.error;
        if (join_ != "n") wishes_.error.reset();
    }

private:
    static std::string path(Value value) {
        if (const auto host = value.find(":/"); host != Value::npos) value.remove_prefix(host + 1);
        std::string pattern = replace_all(value, "%", "%%");
        for (const auto& [variable, letter] :
             {std::pair{"PBS_JOBID", "%j"}, {"PBS_JOBNAME", "%x"}, {"PBS_ARRAYID", "%a"}}) {
            pattern = replace_all(replace_all(pattern, fmt::format("${{{}}}", variable), letter),
                                  fmt::format("${}", variable), letter);
        }
        return replace_all(pattern, "^array_index^", "%a");
    }

    Result<> mail(Value letters) {
        wishes_.mail.clear();
        for (const char letter : letters) {
            if (Value("abejnfp").find(letter) == Value::npos)
                return fail("{} is not made of a, b, e and n", quote(letters));
            if (letter == 'b') wishes_.mail.push_back(MailType::begin);
            if (letter == 'e') wishes_.mail.push_back(MailType::end);
            if (letter == 'a' || letter == 'f') wishes_.mail.push_back(MailType::fail);
            if (letter == 'j') wishes_.mail.push_back(MailType::array_tasks);
        }
        return {};
    }

    /// "afterokarray:7[].server"
    Result<> depend(Value value) {
        JW_TRY(set_option("dependency", replace_all(replace_all(value, "array", ""), "[]", ""), wishes_));
        for (Dependency& dependency : wishes_.dependencies)
            dependency.job = replace_all(
                replace_all(dependency.job.substr(0, dependency.job.find('.')), "[", "_"), "]", "");
        return {};
    }

    Result<> attribute(Value text) {
        const auto [key, value] = key_and_value(text);
        if (key == "depend") return depend(value);
        if (key == "block") return set_option("wait", "", wishes_);
        if (key != "umask") {
            wishes_.ignore("-W " + printable(key));
            return {};
        }
        unsigned mask = 0;
        if (value.empty() || std::from_chars(value.begin(), value.end(), mask, 8).ptr != value.end())
            return fail("{} is not an octal umask", quote(value));
        wishes_.umask = mask;
        return {};
    }

    /// Torque's "2:ppn=8:gpus=1:fast".
    Result<> nodes(Value value) {
        const auto terms = split(value, ":");
        if (terms.empty()) return fail("nodes has no value");
        JW_TRY(set_option(parse_number<int>(terms.front()) ? "nodes" : "nodelist", terms.front(), wishes_));
        for (const Value term : std::span(terms).subspan(1)) {
            const auto [key, count] = key_and_value(term);
            if (key == "ppn" || key == "gpus")
                JW_TRY(set_option(key == "ppn" ? "ntasks-per-node" : "gpus", count, wishes_));
            if (key != "ppn" && key != "gpus") wishes_.ignore("-l nodes:" + printable(key));
        }
        return {};
    }

    /// OpenPBS's "2:ncpus=8:mpiprocs=4:mem=2gb". Chunks share a host unless they are to be scattered.
    Result<> select(Value value) {
        int cpus = 1;
        int ranks = 1;
        chunks_ = 1;
        for (const Value term : split(value, ":")) {
            const auto [key, amount] = key_and_value(term);
            if (key == term) {
                chunks_ = JW_TRY(parse_count(key, "chunks"));
            } else if (key == "ncpus" || key == "mpiprocs") {
                (key == "ncpus" ? cpus : ranks) =
                    JW_TRY(parse_count(amount, key == "ncpus" ? "CPUs" : "ranks"));
            } else if (key == "mem") {
                chunk_memory_ = JW_TRY(parse_pbs_size(amount));
            } else if (key == "ngpus") {
                JW_TRY(set_option("gpus", amount, wishes_));
            } else {
                wishes_.ignore("-l select:" + printable(key));
            }
        }
        JW_TRY(set_option("ntasks", std::to_string(long{chunks_} * ranks), wishes_));
        if (cpus % ranks != 0) JW_TRY(set_option("mincpus", std::to_string(long{chunks_} * cpus), wishes_));
        wishes_.cpus_per_task = std::max(cpus / ranks, 1);
        return {};
    }

    Result<> resource(Value term) {
        const auto [key, value] = key_and_value(term);
        if ((key == "nodes" || key == "select") && value.find('+') != Value::npos)
            return fail("{} asks for several kinds of host", quote(term)).with_hint("ask for one");
        if (key == "nodes") return nodes(value);
        if (key == "select") return select(value);
        if (key == "ncpus") return set_option("cpus-per-task", value, wishes_);
        if (key == "procs" || key == "mpiprocs") return set_option("ntasks", value, wishes_);
        if (key == "ngpus") return set_option("gpus", value, wishes_);
        if (key == "wd") return set_option("chdir", ".", wishes_);
        const std::array<std::pair<Value, std::optional<Bytes>*>, 5> sizes{{{"mem", &wishes_.memory},
                                                                            {"pmem", &wishes_.memory_per_cpu},
                                                                            {"vmem", &virtual_memory_},
                                                                            {"jobfs", &wishes_.tmp},
                                                                            {"file", &wishes_.tmp}}};
        const auto* size = std::ranges::find(sizes, key, &std::pair<Value, std::optional<Bytes>*>::first);
        if (size != sizes.end()) {
            *size->second = JW_TRY(parse_pbs_size(value));
        } else if (key == "walltime") {
            wishes_.time_limit = JW_TRY(parse_walltime(value));
        } else if (key == "place") {
            scatter_ = value.find("scatter") != Value::npos;
            wishes_.exclusive = value.find("excl") != Value::npos;
            if (value.find("pack") != Value::npos) wishes_.nodes = 1;
        } else {
            wishes_.ignore("-l " + printable(key));
        }
        return {};
    }

    Wishes& wishes_;
    std::string join_ = "n";
    std::vector<std::string> exports_;
    int chunks_ = 0;
    bool scatter_ = false;
    std::optional<Bytes> chunk_memory_;
    std::optional<Bytes> virtual_memory_;  // stands for the memory where that is not given
};

}  // namespace

Result<std::span<const Word>> read_pbs_options(std::span<const Word> words, Wishes& wishes) {
    Reader reader(wishes);
    while (!words.empty() && words.front().text.starts_with('-') && words.front().text.size() > 1) {
        const Word& word = words.front();
        words = words.subspan(1);
        const std::string name = printable(word.text.substr(0, 2));
        Value value = Value(word.text).substr(2);
        if (value.empty() && Value("VhIXz").find(word.text[1]) == Value::npos) {
            if (words.empty() || words.front().where != word.where)
                return word.blame(fail("{} needs a value", name));
            value = words.front().text;
            words = words.subspan(1);
        }
        if (const auto read = reader.option(word.text[1], value); !read)
            return word.blame(fail("{}: {}", name, read.error().what).with_hint(read.error().hint));
    }
    reader.finish();
    return words;
}

}  // namespace jw
