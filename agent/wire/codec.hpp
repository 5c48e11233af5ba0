#pragma once

#include <string>
#include <string_view>

#include "agent/base/result.hpp"

namespace jw {

/// The JSON form of Call, Reply, Job, Launch, RecordedJob or VerdictFile, on one line. It is what the socket
/// carries and the store keeps, so a field's name is for ever. A field that a document lacks keeps its
/// default, and one that we do not know is passed over.
template <typename T>
std::string encode(const T& value);

template <typename T>
Result<T> decode(std::string_view text);

struct Job;

/// Whether each time, size and count in it is far from where arithmetic on it would overflow.
bool is_plausible(const Job& job);

}  // namespace jw
