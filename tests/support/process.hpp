#pragma once
// Running programs and reading files, for tests and benchmarks. What fails, throws.

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "agent/base/result.hpp"
#include "agent/model/terms.hpp"

namespace jw::test {

/// The sanitizers keep memory that has been freed, and make a program slow to start.
#ifdef __SANITIZE_ADDRESS__
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

using Words = std::vector<std::string>;

template <typename T>
T must(Result<T> result) {
    if (!result) throw std::runtime_error(result.error().message());
    return *std::move(result);
}

struct Ran {
    int status = -1;
    std::string out;
    std::string err;
};

/// Runs to its end. `user` is honoured only if we are root.
Ran run(const Words& command, std::optional<Uid> user = {}, const Words& variables = {});

/// A process that is killed, with its group, when this goes.
class Background {
public:
    explicit Background(const Words& command, std::optional<Uid> user = {},
                        const std::string& log = "/dev/null", const Words& variables = {});
    ~Background();
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;

    [[nodiscard]] Pid pid() const { return pid_; }
    bool running();

    /// Signals it, waits for it, and returns its wait status.
    int end(int signal);

private:
    Pid pid_ = 0;
    int status_ = 0;
};

/// Polls until `condition` holds. Throws, which fails the test, after a deadline that only a fault can reach.
void await(const std::string& what, const std::function<bool()>& condition);

/// A program of this build, copied to where any user can run it.
std::string program(const std::string& name);

/// "v1" or "v2" inside the guest.
std::optional<std::string> guest();

std::string slurp(const std::string& path);
void spit(const std::string& path, const std::string& text, mode_t mode = 0644);

/// Text with its line breaks and indents turned into single spaces.
std::string unwrapped(const std::string& text);

bool in_ci();

}  // namespace jw::test
