#pragma once

#include <deque>
#include <functional>
#include <map>

#include "agent/explain/pages.hpp"
#include "agent/guard/services.hpp"
#include "agent/policy/rate_limit.hpp"

namespace jw {

/// Where a job's error output goes, in the user's own raw bytes.
struct OutputFile {
    std::string directory{};
    std::string path{};
};

/// Carries notices to the journal, the job's error output, the site's command and the owner's mail.
class Notifier {
public:
    explicit Notifier(Services& services) : services_(services) {}

    void tell(const Job& job, const OutputFile& output, const Notice& notice);

    /// A notice is still on its way to the job's output.
    [[nodiscard]] bool is_writing(JobKey job) const { return unwritten_.contains(job); }

    /// Called when is_writing() has turned false.
    std::function<void(JobKey)> on_written;

private:
    struct Order {
        std::string job;
        std::string fields;
    };

    void write_next(JobKey job);
    void run_command(const Job& job, const Notice& notice);
    void send_mail(const Job& job, const Notice& notice);

    Services& services_;
    std::map<JobKey, std::deque<Order>> unwritten_;  // the first of each is being written
    HourlyLimit limit_;
};

}  // namespace jw
