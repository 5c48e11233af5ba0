#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.hpp"
#include "agent/os/fd.hpp"

namespace jw {

constexpr std::size_t default_read_limit = 16U << 20U;

/// Every descriptor is opened close-on-exec.
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);

Result<std::string> read_all(int fd, std::string_view name, std::size_t limit = default_read_limit);
Result<> write_all(int fd, std::string_view name, std::string_view data);
Result<std::string> read_file(const std::string& path, std::size_t limit = default_read_limit);

/// Creates `path` and what is missing above it. Directories that exist keep their mode.
Result<> make_directories(const std::string& path, mode_t mode);

/// An anonymous file that holds `data`, ready to be read: input for a child that can never block us.
Result<Fd> memory_file(std::string_view data);

struct Pipe {
    Fd read;
    Fd write;
};
Result<Pipe> make_pipe(int flags = 0);

/// A directory held by descriptor: it stays the same directory whatever happens to its path.
class Directory {
public:
    static Result<Directory> open(const std::string& path);
    [[nodiscard]] Result<Directory> subdirectory(const std::string& name) const;

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] int fd() const { return fd_.get(); }
    [[nodiscard]] bool has(const std::string& name) const;
    [[nodiscard]] Result<Fd> open_file(const std::string& name, int flags, mode_t mode = 0600) const;
    [[nodiscard]] Result<std::string> read(const std::string& name) const;

    /// Writes to a file that exists, as the kernel's control files do.
    Result<> write(const std::string& name, std::string_view data) const;

    /// Creates or replaces a file, so that a reader sees all of it or none.
    Result<> replace(const std::string& name, std::string_view data) const;

    enum class Only { anything, directories };
    [[nodiscard]] Result<std::vector<std::string>> list(Only only = Only::anything) const;

private:
    Directory(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}
    [[nodiscard]] std::string path_of(const std::string& name) const { return path_ + "/" + name; }

    Fd fd_;
    std::string path_;
};

}  // namespace jw
