#pragma once

#include "agent/model/job.hpp"
#include "agent/model/settings.hpp"

namespace jw {

/// What a job is told, in its error output and by mail.
struct Notice {
    std::string event{};  // a rung, "oom" or "signal"
    Reason reason = Reason::none;
    std::string summary{};  // one line
    std::string text{};     // the summary, the cause, the advice, and where to read more
};

/// For a rung that was just reached.
Notice step_notice(const Job& job, const Step& step, const Policy& policy);

/// For something that was not our decision: an OOM kill, or a signal from outside.
Notice event_notice(const Job& job);

/// For a mail that the user asked for.
Notice requested_notice(const Job& job, MailType event);

}  // namespace jw
