#pragma once
// Private to this directory: it includes nlohmann/json. How the public JSON spells the basic types.

#include <cmath>
#include <nlohmann/json.hpp>

#include "agent/base/names.hpp"
#include "agent/base/units.hpp"
#include "agent/model/status.hpp"

namespace jw::views {

using Json = nlohmann::ordered_json;

// Rates keep three decimals, times are in seconds and sizes in bytes. What is unknown is null.
inline Json value(double number) {
    return std::round(number * 1000) / 1000;
}
inline Json value(int number) {
    return number;
}
inline Json value(const std::string& text) {
    return text;
}
inline Json value(Bytes size) {
    return size.count;
}
inline Json value(Duration time) {
    return value(to_seconds(time));
}
inline Json value(WallTime time) {
    return value(time.time_since_epoch());
}
template <NamedEnum E>
Json value(E named) {
    return name_of(named);
}

template <typename T>
Json maybe(const std::optional<T>& known) {
    return known ? value(*known) : Json();
}

template <typename T>
Json list(const std::vector<T>& items, const auto& convert) {
    Json all = Json::array();
    for (const T& item : items) all.push_back(convert(item));
    return all;
}

inline Json unless_empty(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

inline Json unless_zero(int count) {
    return count == 0 ? Json() : Json(count);
}

Json summary(const JobSummary& job);

inline std::string text(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace jw::views
