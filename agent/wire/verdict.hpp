#pragma once

#include "agent/model/job.hpp"

namespace jw {

/// The job in a verdict file. That is its user's to edit, and root may read it, so it is refused unless every
/// figure is one that a job could have.
Result<Job> read_verdict(std::string_view text);

}  // namespace jw
