#pragma once
// Words about processes outside any job: strays, and the users of a login node.

#include <string>

#include "agent/model/settings.hpp"
#include "agent/model/status.hpp"

namespace jw {

/// "ann: sim (pid 7), sim (pid 8), using 2 CPUs for 6m, left by job 42"
std::string describe(const Stray& stray);

/// For the user's terminal and the journal, on reaching `rung` under `action`.
std::string stray_notice(const Stray& stray, Rung rung, Rung action);
std::string login_notice(const LoginCase& login, const LoginPolicy& policy);

/// `since` and `until` are its times as the reader's clock shows them.
std::string login_page(const LoginCase& login, const std::string& since, const std::string& until);

}  // namespace jw
