// Reads a script's commands only as far as words go. It warns, and refuses nothing.

#include "agent/base/text.hpp"
#include "agent/script/directives.hpp"
#include "agent/script/submission.hpp"

namespace jw {
namespace {

constexpr std::size_t most_warnings = 10;

bool sizes_threads(std::string_view variable) {
    return variable.ends_with("_NUM_THREADS") || variable.ends_with("_MAX_THREADS") ||
           variable == "GOMAXPROCS";
}

std::string trouble_in(std::string_view line, int cpus) {
    const auto words = split(line.substr(0, line.find('#')), " \t\"';=");
    bool mpi = false;
    bool make = false;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string_view word = words[i];
        mpi |= word == "mpirun" || word == "mpiexec" || word == "srun";
        make |= word == "make" || word == "parallel";
        const bool attached = make && word.starts_with("-j") && word.size() > 2;
        const int count = parse_number<int>(attached               ? word.substr(2)
                                            : i + 1 < words.size() ? words[i + 1]
                                                                   : "")
                              .value_or(0);
        if (count <= cpus) continue;
        const std::string asked = fmt::format("but the job asks for {}", count_of(cpus, "CPU"));
        if (sizes_threads(word))
            return fmt::format(
                "{0}={1} starts {1} threads, {2}; write {0}=$SLURM_CPUS_PER_TASK, or ask for more",
                printable(word), count, asked);
        if ((mpi && (word == "-np" || word == "-n")) || (make && word.starts_with("-j")))
            return fmt::format("this starts {} processes, {}; ask for as many", count, asked);
    }
    return {};
}

}  // namespace

std::vector<std::string> foresee(std::string_view script, std::string_view file, const Wishes& wishes) {
    std::vector<std::string> warnings;
    if (!script.starts_with("#!") && wishes.dialect == Dialect::slurm)
        warnings.push_back(
            fmt::format("{}:1: there is no #! line, so /bin/sh runs it; start it with #!/bin/bash", file));
    for (const auto& path : {wishes.output, wishes.error, wishes.directory}) {
        if (path && path->find('$') != std::string::npos)
            warnings.push_back(
                fmt::format("variables are not expanded in {}; use %j, %x or %u", quote(*path)));
    }
    if (wishes.exclusive) return warnings;
    const auto cpus = static_cast<int>(
        std::min<long>(std::max(cpus_wished(wishes), long{wishes.max_tasks.value_or(1)}), 1'000'000));
    for (const std::string_view line : split(script, "\n")) {
        const std::string trouble = warnings.size() < most_warnings ? trouble_in(line, cpus) : "";
        if (!trouble.empty())
            warnings.push_back(
                fmt::format("{}:{}: {}", file, 1 + std::count(script.data(), line.data(), '\n'), trouble));
    }
    return warnings;
}

}  // namespace jw
