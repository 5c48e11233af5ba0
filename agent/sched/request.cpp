#include "agent/sched/request.hpp"

#include <algorithm>

#include "agent/base/text.hpp"

namespace jw {
namespace {

std::optional<Duration> parse_slurm_time(std::string_view text) {
    const auto dash = text.find('-');
    const bool has_days = dash != std::string_view::npos;
    const std::string_view clock = has_days ? text.substr(dash + 1) : text;
    const auto fields = split(clock, ":");
    const auto days = parse_number<std::int16_t>(has_days ? text.substr(0, dash) : "0");
    if (!days || fields.size() > 3 || std::ssize(fields) != std::ranges::count(clock, ':') + 1) return {};

    Duration total = *days * 24h;
    std::chrono::seconds unit = has_days || fields.size() == 3 ? 1h : 1min;
    for (const std::string_view field : fields) {
        const auto count = parse_number<std::uint32_t>(field);
        if (!count || *count * unit > 36500 * 24h / 4) return {};
        total += *count * unit;
        unit /= 60;
    }
    return std::chrono::ceil<std::chrono::minutes>(total);
}

bool has_nul(const std::string& text) {
    return text.find('\0') != std::string::npos;
}

bool sets(const std::string& entry, std::string_view name) {
    return entry.starts_with(name) && entry.size() > name.size() && entry[name.size()] == '=';
}

}  // namespace

Result<std::optional<Duration>> parse_time_limit(std::string_view text) {
    if (text == "UNLIMITED" || text == "unlimited" || text == "INFINITE" || text == "infinite") return {};
    auto limit = parse_slurm_time(text);
    if (!limit) limit = parse_duration(text).maybe();
    if (!limit) {
        return fail("{} is not a time limit", quote(text))
            .with_hint("write minutes, HOURS:MIN:SEC, DAYS-HOURS, or a duration such as 90s");
    }
    return *limit > 0s ? limit : std::nullopt;
}

Result<Bytes> parse_memory_request(std::string_view text) {
    if (const auto count = parse_number<std::uint32_t>(text)) return mib(*count);
    return parse_size(text);
}

std::string clean_script(std::string_view text) {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    // By the first line: a script with LF line ends keeps any CR that it has as data.
    const bool crlf = text.substr(0, text.find('\n')).ends_with('\r');
    return crlf ? replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n") : std::string(text);
}

std::optional<int> first_directive_line(std::string_view script) {
    for (const std::string_view line : split(script, "\n")) {
        if (!line.starts_with("#SBATCH") && !line.starts_with("#BSUB") && !line.starts_with("#PBS")) continue;
        return 1 + static_cast<int>(std::count(script.data(), line.data(), '\n'));
    }
    return std::nullopt;
}

std::vector<std::string> interpreter_of(std::string_view script) {
    if (!script.starts_with("#!")) return {"/bin/sh"};
    const std::string_view line = trim(script.substr(2, script.find('\n') - 2));
    const std::string_view program = line.substr(0, line.find_first_of(" \t"));
    const std::string_view argument = trim(line.substr(program.size()));
    if (argument.empty()) return {std::string(program)};
    return {std::string(program), std::string(argument)};
}

Result<std::string> expand_file_pattern(std::string_view pattern, const Job& job) {
    std::string path;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        if (pattern[i] != '%') {
            path += pattern[i];
            continue;
        }
        switch (++i < pattern.size() ? pattern[i] : '\0') {
        case 'j': path += job.id; break;
        case 'x': path += job.request.name; break;
        case 'u': path += job.owner.name; break;
        case 'N': path += job.node; break;
        case '%': path += '%'; break;
        default:
            return fail("the file name {} has the unknown pattern {}", quote(pattern),
                        quote(pattern.substr(i - 1, 2)))
                .with_hint("use %j, %x, %u, %N or %%");
        }
    }
    return path;
}

Result<> check_submission(const Request& request, const Launch& launch) {
    if (request.cpus < 1) return fail("a job needs at least 1 CPU");
    if (request.memory && *request.memory < mib(1)) return fail("a job needs at least 1M of memory");
    if (request.time_limit && *request.time_limit <= 0s) return fail("the time limit is not positive");
    if (!is_mail_address(request.mail_user))
        return fail("{} is not a mail address", quote(request.mail_user));
    if (trim(launch.script).empty()) return fail("the script is empty");
    if (launch.script.size() > largest_script) {
        return fail("the script is larger than {}", format_size({largest_script}));
    }
    if (has_nul(launch.script)) {
        return fail("the script is not a text file")
            .with_hint("run a program with --wrap, and save scripts as UTF-8");
    }
    if (!launch.directory.starts_with('/')) return fail("the working directory is not an absolute path");
    if (launch.output.empty()) return fail("the output file has no name");
    if (has_nul(launch.directory + launch.output + launch.error) ||
        std::ranges::any_of(launch.arguments, has_nul) || std::ranges::any_of(launch.environment, has_nul)) {
        return fail("a path, argument or variable holds a NUL byte");
    }
    JW_TRY(expand_file_pattern(launch.output, {}));
    JW_TRY(expand_file_pattern(launch.error, {}));
    return {};
}

std::vector<std::string> job_environment(const Job& job, const Launch& launch, const Settings& settings) {
    std::vector<std::string> environment = launch.environment;
    const auto set = [&](std::string_view name, const std::string& value) {
        std::erase_if(environment, [&](const std::string& entry) { return sets(entry, name); });
        environment.push_back(fmt::format("{}={}", name, value));
    };
    set("JOBWARDEN_JOB_ID", job.id);
    set("JOBWARDEN_CPUS", std::to_string(job.request.cpus));
    set("PWD", launch.directory);
    if (!launch.preset_threads || !settings.scheduler.preset_threads) return environment;
    for (const Runtime& runtime : settings.runtimes) {
        for (const std::string& name : runtime.presets) {
            const auto is_it = [&](const std::string& entry) { return sets(entry, name); };
            if (std::ranges::none_of(environment, is_it)) set(name, std::to_string(job.request.cpus));
        }
    }
    return environment;
}

}  // namespace jw
