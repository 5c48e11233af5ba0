#pragma once
// From what a user wrote to what the daemon is sent.

#include "agent/script/wishes.hpp"

namespace jw {

/// The CPUs that the wishes come to; 0 if they do not say.
long cpus_wished(const Wishes& wishes);

/// Refuses a job of several nodes.
Result<Request> request_of(const Wishes& wishes);

/// What --export leaves of the caller's `environment`. `basics` are those of a fresh login.
std::vector<std::string> exported(const Wishes& wishes, const std::vector<std::string>& environment,
                                  const std::vector<std::string>& basics);

/// All of the wishes' warnings, with one for everything that means nothing on one node.
std::vector<std::string> warnings_of(const Wishes& wishes);

/// Refuses what cannot be run as it stands. The daemon trusts no client to have done so.
Result<> check_launch(const Launch& launch);

}  // namespace jw
