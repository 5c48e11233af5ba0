#pragma once

#include <deque>
#include <functional>
#include <map>

#include "agent/explain/notices.hpp"
#include "agent/guard/services.hpp"
#include "agent/policy/rate_limit.hpp"

namespace jw {

/// Gets text into a job's output, and calls back once.
using Delivery = std::function<void(const std::string& text, const Children::Done& done)>;

/// Appends to a file as `owner`. The paths are the user's own raw bytes.
Delivery deliver_to_file(Services& services, const Owner& owner, const std::string& directory,
                         const std::string& path);

/// Carries notices to the journal, the job's error output, the site's command and the owner's mail.
class Notifier {
public:
    explicit Notifier(Services& services) : services_(services) {}

    void tell(const Job& job, const Delivery& delivery, const Notice& notice);

    /// One mail, for the first of `events` that the job's --mail-type names.
    void mail_if_asked(const Job& job, const std::vector<MailType>& events);

    /// A notice is still on its way to the job's output.
    [[nodiscard]] bool is_writing(JobKey job) const { return unwritten_.contains(job); }

    /// Called when is_writing() has turned false.
    std::function<void(JobKey)> on_written;

private:
    struct Order {
        std::string job;
        std::string text;
        Delivery delivery;
    };

    void write_next(JobKey job);
    void run_command(const Job& job, const Notice& notice);
    void send_mail(const Job& job, const Notice& notice);

    Services& services_;
    std::map<JobKey, std::deque<Order>> unwritten_;  // the first of each is being written
    HourlyLimit limit_;
    HourlyLimit asked_limit_;
};

}  // namespace jw
