#include <sys/utsname.h>

#include "agent/config/config.hpp"
#include "agent/ctl/command.hpp"
#include "agent/explain/diagnosis.hpp"
#include "agent/os/files.hpp"
#include "agent/os/system.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

bool exists(const std::string& path) {
    return ::access(path.c_str(), F_OK) == 0;
}

/// The settings are read as they are on disk now, which is how the next start will find them.
HostFacts examine_host(const std::string& settings_file) {
    utsname system{};
    ::uname(&system);
    const auto has_unit = [](const std::string& prefix) {
        return exists(prefix + "/systemd/system/jobwarden.service");
    };
    HostFacts host{
        .version = JOBWARDEN_VERSION,
        .kernel = system.release,
        .has_btf = exists("/sys/kernel/btf/vmlinux"),
        .locked_down = read_file("/sys/kernel/security/lockdown").value_or("").find("[confidentiality]") !=
                       std::string::npos,
        .has_unit = exists("/run/systemd/system") &&
                    std::ranges::any_of(std::array{"/etc", "/lib", "/usr/lib", "/usr/local/lib"}, has_unit)};
    if (::access(settings_file.c_str(), R_OK) != 0) return host;
    if (const auto loaded = load_settings(settings_file); !loaded)
        host.settings_problem = loaded.error().message();
    return host;
}

std::string format_checks(const std::vector<Check>& checks, const Palette& palette) {
    constexpr std::array tones{Tone::green, Tone::yellow, Tone::alarm};
    constexpr std::size_t indent = 21;
    std::string text;
    for (const Check& check : checks) {
        const std::string_view health = name_of(check.health);
        const std::string lines = wrap(check.text, fmt::format("{:<10}{:<11}", health, name_of(check.area)));
        text += palette.paint(tones.at(static_cast<std::size_t>(check.health)), health) +
                lines.substr(health.size());
        if (!check.fix.empty()) text += fmt::format("{:>{}}{}\n", "fix: ", indent, check.fix);
    }
    return text;
}

Result<Output> doctor(const Invocation& given) {
    const Result<NodeStatus> node = status_of(given.client());
    const std::vector<Check> checks =
        diagnose(examine_host(node ? node->settings_file : default_settings_file(0)), node);
    const bool failed = std::ranges::find(checks, Health::failed, &Check::health) != checks.end();
    return Output{given.has("json") ? doctor_json(checks) : format_checks(checks, terminal_palette()),
                  failed ? 1 : 0};
}

}  // namespace

Subcommand doctor_command() {
    return {.name = "doctor",
            .summary = "Show what works on this node, what does not, and the fix",
            .run = doctor};
}

}  // namespace jw
