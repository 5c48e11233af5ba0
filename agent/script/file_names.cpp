#include "agent/script/file_names.hpp"

#include "agent/base/text.hpp"

namespace jw {

Result<std::string> expand_file_pattern(std::string_view pattern, const Job& job, std::optional<long> step,
                                        int task) {
    if (pattern.find('\\') != std::string_view::npos) return replace_all(pattern, "\\", "");  // as in Slurm
    std::string path;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        if (pattern[i] != '%') {
            path += pattern[i];
            continue;
        }
        const std::size_t start = i;
        i = std::min(pattern.find_first_not_of("0123456789", i + 1), pattern.size());
        const auto width = std::min(
            parse_number<std::size_t>(pattern.substr(start + 1, i - start - 1)).value_or(0), std::size_t{10});
        const auto pad = [&](const std::string& number) {
            path += std::string(width - std::min(width, number.size()), '0') + number;
        };
        switch (i < pattern.size() ? pattern[i] : '\0') {
        case 'j': pad(job.number()); break;
        case 'J': pad(job.number() + (step ? fmt::format(".{}", *step) : "")); break;
        case 'A': pad(job.array_id()); break;
        case 'a':
            pad(job.task                              ? std::to_string(job.task->task)
                : job.request.dialect == Dialect::lsf ? "0"
                                                      : "4294967294");
            break;
        case 'n': pad("0"); break;
        case 't': pad(std::to_string(task)); break;
        case 's': step ? pad(std::to_string(*step)) : void(path += "batch"); break;
        case 'x': path += job.request.name; break;
        case 'u': path += job.owner.name; break;
        case 'N': path += job.node; break;
        case '%': path += '%'; break;
        default:
            return fail("the file name {} has the unknown pattern {}", quote(pattern),
                        quote(pattern.substr(start, i - start + 1)))
                .with_hint("use %j, %A, %a, %x, %u, %N or %%");
        }
    }
    return path;
}

}  // namespace jw
