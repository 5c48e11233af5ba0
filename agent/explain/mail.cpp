#include "agent/explain/mail.hpp"

#include "agent/base/text.hpp"

namespace jw {

Result<std::string> compose_mail(const Job& job, const Notice& notice, const std::string& domain) {
    std::string address = job.request.mail_user.empty() ? job.owner.name : job.request.mail_user;
    if (!domain.empty() && address.find('@') == std::string::npos) address += "@" + domain;
    if (!is_mail_address(address)) return fail("{} is not a mail address", quote(address));
    return fmt::format(
        "To: {}\nSubject: jobwarden: job {} on {}: {}{}\nAuto-Submitted: auto-generated\nMIME-Version: "
        "1.0\n"
        "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n{}",
        address, job.id, job.node, notice.event,
        notice.reason == Reason::none ? "" : fmt::format(" ({})", name_of(notice.reason)), notice.text);
}

}  // namespace jw
