#include "agent/guard/notifier.hpp"

#include "agent/explain/mail.hpp"
#include "agent/launch/fields.hpp"
#include "agent/loop/log.hpp"
#include "agent/os/system.hpp"
#include "agent/wire/views.hpp"

namespace jw {
namespace {

constexpr Duration write_deadline = 10s;
constexpr Duration command_deadline = 30s;
constexpr std::size_t most_unwritten = 8;
constexpr int most_asked_mails_an_hour = 1000;  // for each user
constexpr const char* plain_path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

Children::Done complain(std::string job, std::string what) {
    return [job = std::move(job), what = std::move(what)](const Result<std::string>& outcome) {
        if (!outcome)
            log(Level::warning, fmt::format("job {}: {}: {}", job, what, outcome.error().message()), job);
    };
}

}  // namespace

Delivery deliver_to_file(Services& services, const Owner& owner, const std::string& directory,
                         const std::string& path) {
    const Fields address = Fields().add(owner).add("directory", directory).add("path", path);
    return [&services, address](const std::string& text, const Children::Done& done) {
        services.children->run("append", {.arguments = {services.helper, "append"}},
                               Fields(address).add("text", text).bytes(), write_deadline, done);
    };
}

void Notifier::tell(const Job& job, const Delivery& delivery, const Notice& notice) {
    log(Level::warning, fmt::format("{} [user {}]", notice.summary, job.owner.name), job.id);

    std::string text;
    for (const std::string_view line : split(notice.text, "\n")) text += fmt::format("jobwarden: {}\n", line);
    auto& queue = unwritten_[job.key];
    if (queue.size() < most_unwritten) queue.push_back({job.id, std::move(text), delivery});
    if (queue.size() == 1) write_next(job.key);

    const NotifySettings& settings = services_.settings.notify;
    if (settings.command.empty() && !settings.mail) return;
    if (!limit_.admit(job.owner.uid, settings.per_user_per_hour, now())) {
        log(Level::info,
            fmt::format("job {}: not sent on: {} has had {} notices this hour", job.id, job.owner.name,
                        settings.per_user_per_hour),
            job.id);
        return;
    }
    if (!settings.command.empty()) run_command(job, notice);
    if (settings.mail) send_mail(job, notice);
}

void Notifier::mail_if_asked(const Job& job, const std::vector<MailType>& events) {
    const std::vector<MailType>& asked = job.request.mail;
    const auto event = std::ranges::find_first_of(events, asked);
    if (event == events.end() || !services_.settings.notify.mail) return;
    // Without ARRAY_TASKS, an array begins with its first task and ends as a whole.
    const bool each_task = contains(asked, MailType::array_tasks);
    if (each_task ? job.array.has_value() : job.task && !(job.first_task && *event == MailType::begin))
        return;
    if (asked_limit_.admit(job.owner.uid, most_asked_mails_an_hour, now())) {
        send_mail(job, requested_notice(job, *event));
    } else {
        complain(job.id, "no mail was sent")(
            fail("{} has had {} this hour", job.owner.name, most_asked_mails_an_hour));
    }
}

void Notifier::write_next(JobKey job) {
    const Order order = unwritten_.at(job).front();
    order.delivery(order.text, [this, job, id = order.job](const Result<std::string>& outcome) {
        complain(id, "its output was not written to")(outcome);
        auto& queue = unwritten_.at(job);
        queue.pop_front();
        if (!queue.empty()) {
            write_next(job);
            return;
        }
        unwritten_.erase(job);
        on_written(job);
    });
}

/// Nothing that the user wrote is in the arguments or the environment. It is in the JSON on standard input.
void Notifier::run_command(const Job& job, const Notice& notice) {
    const Command command{.arguments = services_.settings.notify.command,
                          .environment = {plain_path, "JOBWARDEN_EVENT=" + notice.event,
                                          fmt::format("JOBWARDEN_REASON={}", name_of(notice.reason)),
                                          "JOBWARDEN_JOB_ID=" + job.id, "JOBWARDEN_USER=" + job.owner.name}};
    services_.children->run("notify", command, notice_json(job, notice), command_deadline,
                            complain(job.id, "the notify command failed"));
}

/// As the user, and with the recipient in the header (-t), where it cannot be taken for an option.
void Notifier::send_mail(const Job& job, const Notice& notice) {
    const NotifySettings& settings = services_.settings.notify;
    const auto mail = compose_mail(job, notice, settings.mail_domain);
    if (!mail) {
        complain(job.id, "no mail was sent")(mail.error());
        return;
    }
    Fields order;
    order.add(job.owner)
        .add("argument", std::vector<std::string>{settings.sendmail, "-t", "-i"})
        .add("variable", plain_path)
        .add("text", *mail);
    services_.children->run("mail", {.arguments = {services_.helper, "run-as"}}, order.bytes(),
                            command_deadline, complain(job.id, "no mail was sent"));
}

}  // namespace jw
