#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace jw {

/// What failed, why, and what to do about it.
struct Error {
    std::string what{};  // the operation and its object: "cannot open /etc/x"
    int code = 0;        // errno, if positive
    std::string hint{};

    /// One line for a person.
    [[nodiscard]] std::string message() const;
    [[nodiscard]] Error with_hint(std::string text) const { return {what, code, std::move(text)}; }
};

template <typename... Args>
Error fail(fmt::format_string<Args...> format, Args&&... args) {
    return {.what = fmt::format(format, std::forward<Args>(args)...)};
}

/// "cannot OPERATION OBJECT", with the current errno.
Error errno_error(std::string_view operation, std::string_view object);

template <typename T = std::monostate>
class [[nodiscard]] Result {
public:
    Result() = default;
    Result(T value) : state_(std::move(value)) {}
    Result(Error error) : state_(std::move(error)) {}

    explicit operator bool() const { return state_.index() == 0; }
    T& operator*() & { return std::get<0>(state_); }
    const T& operator*() const& { return std::get<0>(state_); }
    T&& operator*() && { return std::get<0>(std::move(state_)); }
    T* operator->() { return &**this; }
    const T* operator->() const { return &**this; }
    [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

    T value_or(T fallback) && { return *this ? *std::move(*this) : std::move(fallback); }

    /// For readings, where a failure only means "unknown".
    std::optional<T> maybe() && {
        if (!*this) return std::nullopt;
        return *std::move(*this);
    }

private:
    std::variant<T, Error> state_;
};

/// Drops the outcome of a step whose failure changes nothing.
template <typename T>
void best_effort(const Result<T>& /*outcome*/) {}

}  // namespace jw

/// The value of a Result; on an error, returns it from the calling function.
#define JW_TRY(...) JW_TRY_AS(JW_TRY_NAME(__COUNTER__), __VA_ARGS__)
#define JW_TRY_NAME(number) JW_TRY_JOIN(jw_tried_, number)
#define JW_TRY_JOIN(left, right) left##right
#define JW_TRY_AS(tried, ...)                 \
    ({                                        \
        auto&& tried = (__VA_ARGS__);         \
        if (!(tried)) return (tried).error(); \
        *std::move(tried);                    \
    })
