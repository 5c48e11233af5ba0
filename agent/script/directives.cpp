#include "agent/script/directives.hpp"

#include <algorithm>
#include <map>

#include "agent/base/text.hpp"
#include "agent/script/options.hpp"

namespace jw {
namespace {

constexpr std::array<std::pair<Dialect, std::string_view>, 3> prefixes{
    {{Dialect::slurm, "#SBATCH"}, {Dialect::lsf, "#BSUB"}, {Dialect::pbs, "#PBS"}}};
constexpr std::size_t most_directives = 1000;
constexpr std::size_t longest_directive = 65536;

struct Line {
    std::string_view text;  // after the prefix
    std::string where;
};
using Header = std::map<Dialect, std::vector<Line>>;

Result<Header> find_directives(std::string_view script, std::string_view file,
                               std::vector<std::string>& warnings) {
    Header header;
    int first_command = 0;
    std::vector<std::string> complaints;
    for (int number = 1; !script.empty(); ++number) {
        const std::string_view line = script.substr(0, script.find('\n'));
        script.remove_prefix(std::min(line.size() + 1, script.size()));
        const std::string_view bare = trim(line);
        if (first_command == 0 && !bare.empty() && !bare.starts_with('#')) first_command = number;
        const std::string start = upper_case(bare.substr(0, 7));
        const auto* kind = std::ranges::find_if(
            prefixes, [&](const auto& prefix) { return start.starts_with(prefix.second); });
        if (kind == prefixes.end()) continue;

        const std::string where = fmt::format("{}:{}: ", file, number);
        const bool exact = line.starts_with(kind->second);
        if (exact && first_command == 0) {
            if (header[kind->first].size() == most_directives || line.size() > longest_directive)
                return fail("{}a script can have {} directives of {} each", where, most_directives,
                            format_size({longest_directive}));
            header[kind->first].push_back({line.substr(kind->second.size()), where});
        } else if (trim(bare.substr(kind->second.size())).starts_with('-')) {
            const std::string why =
                first_command == 0
                    ? fmt::format("this is ignored; a directive starts its line with exactly {}",
                                  kind->second)
                    : fmt::format(
                          "directives after the first command, on line {}, are ignored; move them above it",
                          first_command);
            if (header.empty()) header[kind->first];  // it is of that dialect all the same
            if (contains(complaints, why)) continue;
            complaints.push_back(why);
            warnings.push_back(where + why);
        }
    }
    return header;
}

}  // namespace

Result<std::string> clean_script(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        return fail("the script is saved as UTF-16").with_hint("save it as UTF-8");
    if (text.find('\0') != std::string_view::npos)
        return fail("the script is not a text file")
            .with_hint("run a program with --wrap, and save scripts as UTF-8");
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    // By the first line: a script with LF line ends keeps any CR that it has as data.
    const bool foreign = text.substr(0, text.find('\n')).find('\r') != std::string_view::npos;
    return foreign ? replace_all(replace_all(replace_all(text, "\r\r\n", "\n"), "\r\n", "\n"), "\r", "\n")
                   : std::string(text);
}

Result<> read_directives(std::string_view script, std::string_view file, Wishes& wishes) {
    Header header = JW_TRY(find_directives(script, file, wishes.warnings));
    if (header.size() > 1) std::erase_if(header, [](const auto& entry) { return entry.second.empty(); });
    if (header.empty()) return {};
    if (!header.contains(wishes.dialect)) wishes.dialect = header.begin()->first;
    for (const auto& [dialect, prefix] : prefixes) {
        if (dialect != wishes.dialect && header.contains(dialect))
            wishes.warnings.push_back(fmt::format("{}the {} lines are ignored, since it has {}'s too",
                                                  header.at(dialect).front().where, prefix,
                                                  name_of(wishes.dialect)));
    }
    std::vector<Word> words;
    for (const Line& line : header.at(wishes.dialect))
        std::ranges::move(JW_TRY(split_directive(line.text, line.where)), std::back_inserter(words));

    const auto rest = JW_TRY(wishes.dialect == Dialect::slurm ? read_options(words, Front::batch, wishes)
                             : wishes.dialect == Dialect::lsf ? read_lsf_options(words, wishes)
                                                              : read_pbs_options(words, wishes));
    if (!rest.empty() && (rest.front().text == "hetjob" || rest.front().text == "packjob"))
        return rest.front().blame(
            fail("a heterogeneous job needs several nodes").with_hint("run it under Slurm"));
    if (!rest.empty()) return stray_word(rest.front());
    if (wishes.wrap || wishes.socket || wishes.help)
        return fail("{}: --wrap, --socket and --help are only for the command line", file);
    const auto consistent = check_consistency(wishes);
    return consistent ? consistent : Word{"", fmt::format("{}: ", file)}.blame(consistent.error());
}

Result<> check_consistency(const Wishes& wishes) {
    const std::array kinds{wishes.memory, wishes.memory_per_cpu, wishes.memory_per_gpu};
    if (std::ranges::count(kinds, std::optional<Bytes>()) < 2)
        return fail("--mem, --mem-per-cpu and --mem-per-gpu exclude each other").with_hint("keep one");
    if (wishes.max_tasks && wishes.max_tasks < wishes.ntasks)
        return fail("the range of tasks ends before it starts");
    return {};
}

std::vector<std::string> interpreter_of(std::string_view script, const std::string& shell) {
    if (!script.starts_with("#!")) return {shell.empty() ? "/bin/sh" : shell};
    const std::string_view line = trim(script.substr(2, script.find('\n') - 2));
    const std::string_view program = line.substr(0, line.find_first_of(" \t"));
    const std::string_view argument = trim(line.substr(program.size()));
    if (argument.empty()) return {std::string(program)};
    return {std::string(program), std::string(argument)};
}

}  // namespace jw
