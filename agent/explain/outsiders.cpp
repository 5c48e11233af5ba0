#include "agent/explain/outsiders.hpp"

#include "agent/base/text.hpp"
#include "agent/explain/layout.hpp"

namespace jw {
namespace {

std::string list_processes(const std::vector<Stray::Process>& processes, int count) {
    std::vector<std::string> parts;
    for (const Stray::Process& process : processes) {
        if (parts.size() < 3) parts.push_back(fmt::format("{} (pid {})", process.name, process.pid));
    }
    return join(parts, ", ") +
           (count > std::ssize(parts) ? fmt::format(" and {} more", count - std::ssize(parts)) : "");
}

std::string excess(const LoginCase& login) {
    std::vector<std::string> parts;
    if (login.cpu_limit && login.use > *login.cpu_limit) {
        parts.push_back(
            fmt::format("{} CPUs, where each user may have {}", format_amount(login.use), *login.cpu_limit));
    }
    if (login.memory_limit && login.memory > *login.memory_limit) {
        parts.push_back(fmt::format("{} of memory, where each user may have {}", format_size(login.memory),
                                    format_size(*login.memory_limit)));
    }
    return join(parts, ", and ");
}

std::string restraint(const LoginCase& login) {
    return login.cpu_limit ? "held to " + count_of(*login.cpu_limit, "CPU") : "kept from taking more memory";
}

}  // namespace

std::string describe(const Stray& stray) {
    std::string text = fmt::format("{}: {}, using {} CPUs outside any job for {}", stray.user,
                                   list_processes(stray.processes, stray.count), format_amount(stray.use),
                                   format_duration(stray.age));
    if (!stray.origin.empty()) return text + ", left by job " + stray.origin;
    if (stray.likely_job == "ambiguous") return text + "; which of the user's jobs they serve is ambiguous";
    return stray.likely_job.empty() ? text : text + ", likely for job " + stray.likely_job;
}

std::string stray_notice(const Stray& stray, Rung rung, Rung action) {
    constexpr std::array coming{"", "Please end them, and run such work as a job.",
                                "They will be held to one CPU.", "They will be killed."};
    constexpr std::array done{"", "", "They are now held to one CPU.", "They are being killed."};
    return fmt::format("Stray processes of {}. {}", describe(stray),
                       rung == Rung::warn ? coming.at(static_cast<std::size_t>(action))
                                          : done.at(static_cast<std::size_t>(rung)));
}

std::string login_notice(const LoginCase& login, const LoginPolicy& policy) {
    std::string next = "Please run heavy work as a job.";
    if (login.throttled) {
        next = fmt::format("They are now {} for {}.", restraint(login), format_duration(policy.throttle_for));
    } else if (policy.action == Rung::throttle && login.reached == Rung::warn) {
        next += fmt::format(" If this goes on, they will be {}.", restraint(login));
    }
    return fmt::format("Your processes on this login node use {}. {} More: agentctl why-throttled",
                       excess(login), next);
}

std::string login_page(const LoginCase& login, const std::string& since, const std::string& until) {
    std::string state = "was warned, and is not throttled";
    if (login.throttled_until)
        state = login.throttled ? fmt::format("is {} until {}", restraint(login), until)
                                : "was throttled, and is no longer";
    std::string page = wrap(fmt::format("{} {}.", login.user, state)) + "\n" +
                       wrap(excess(login), "  Used      ") + "  Since     " + since + "\n";
    if (!login.processes.empty()) page += wrap(list_processes(login.processes, 0), "  By        ");
    return page + "\nWhat to change\n" +
           wrap("Everyone shares a login node. Submit heavy work as a job, or run it in an interactive one.",
                "  ");
}

}  // namespace jw
