#include "agent/base/result.hpp"

#include <cerrno>
#include <system_error>

#include "agent/base/text.hpp"

namespace jw {

std::string Error::message() const {
    std::string text = what;
    if (code > 0) text += ": " + std::generic_category().message(code);
    if (!hint.empty()) text += "; " + hint;
    return text;
}

Error errno_error(std::string_view operation, std::string_view object) {
    const int code = errno;
    return {.what = fmt::format("cannot {} {}", operation, printable(object, 4096)), .code = code};
}

}  // namespace jw
