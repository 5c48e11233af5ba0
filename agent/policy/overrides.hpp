#pragma once

#include "agent/model/recording.hpp"
#include "agent/model/settings.hpp"

namespace jw {

/// The rules for a job: the last override that matches, or else the general ones.
/// They are milder wherever something that they depend on is unknown.
Policy policy_for(const Settings& settings, const RecordedJob& job);
Policy policy_for(const Settings& settings, const Job& job);

}  // namespace jw
