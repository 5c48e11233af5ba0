#pragma once

#include "agent/explain/notices.hpp"

namespace jw {

/// A whole message for `sendmail -t`, to the job's --mail-user or else its owner. Its headers hold no text of
/// the user's but that checked address.
Result<std::string> compose_mail(const Job& job, const Notice& notice, const std::string& domain);

}  // namespace jw
