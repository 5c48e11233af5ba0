#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <type_traits>

namespace jw {

/// An enumeration with public names: `names(E)` lists them in the order of its values.
template <typename E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { names(value); };

template <NamedEnum E>
constexpr std::string_view name_of(E value) {
    return names(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum E>
constexpr std::optional<E> from_name(std::string_view name) {
    const auto all = names(E{});
    const auto found = std::find(all.begin(), all.end(), name);
    if (found == all.end()) return std::nullopt;
    return static_cast<E>(found - all.begin());
}

template <typename Range, typename Value>
constexpr bool contains(const Range& range, const Value& value) {
    return std::find(range.begin(), range.end(), value) != range.end();
}

}  // namespace jw
