#pragma once

#include <string>
#include <vector>

#include "agent/wire/messages.hpp"

namespace jw {

class Client {
public:
    /// Looks at `socket` if there is one, else at JOBWARDEN_SOCKET, else at the user's and the system's
    /// default.
    explicit Client(const std::string& socket);

    /// The daemon's refusals are errors too. Its warnings are printed.
    Result<Reply> call(const Call& call) const;

    /// Like call(), but rides out a restart of the daemon. Only for calls that are safe to repeat.
    /// If it `has_answered` before, it may be away at first too.
    Result<Reply> call_patiently(const Call& call, bool has_answered = false) const;

private:
    std::vector<std::string> sockets_;
};

/// A part of a reply that has to be there.
template <typename T>
Result<T> expect(std::optional<T> part) {
    if (!part) return fail("the daemon's answer is incomplete");
    return *std::move(part);
}

Result<NodeStatus> status_of(const Client& client);

/// All the pages of a listing.
Result<std::vector<JobSummary>> list_jobs(const Client& client, Call call);

/// Makes the call for each job. One bad id does not spare the others.
Result<std::vector<JobSummary>> order_each(const Client& client, Call call,
                                           const std::vector<std::string>& ids);

}  // namespace jw
