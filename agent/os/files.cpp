#include "agent/os/files.hpp"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>

#include "agent/base/text.hpp"
#include "agent/base/units.hpp"

namespace jw {

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
    Fd fd(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
    if (!fd) return errno_error("open", path);
    return fd;
}

Result<std::string> read_all(int fd, std::string_view name, std::size_t limit) {
    std::string data;
    std::array<char, 16384> buffer;  // NOLINT(*-member-init): read() fills it
    while (data.size() <= limit) {
        const ssize_t got = ::read(fd, buffer.data(), buffer.size());
        if (got == 0) return data;
        if (got < 0 && errno != EINTR) return errno_error("read", name);
        if (got > 0) data.append(buffer.data(), static_cast<std::size_t>(got));
    }
    return fail("{} is larger than {}", printable(name), format_size({limit}));
}

Result<> write_all(int fd, std::string_view name, std::string_view data) {
    while (!data.empty()) {
        const ssize_t put = ::write(fd, data.data(), data.size());
        if (put < 0 && errno != EINTR) return errno_error("write", name);
        if (put > 0) data.remove_prefix(static_cast<std::size_t>(put));
    }
    return {};
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
    const Fd fd = JW_TRY(open_file(path, O_RDONLY));
    return read_all(fd.get(), path, limit);
}

Result<> make_directories(const std::string& path, mode_t mode) {
    if (::access(path.c_str(), F_OK) == 0) return {};
    const auto slash = path.find_last_of('/', path.find_last_not_of('/'));
    if (slash != std::string::npos && slash > 0) JW_TRY(make_directories(path.substr(0, slash), 0755));
    if (::mkdir(path.c_str(), mode) != 0) return errno == EEXIST ? Result<>{} : errno_error("create", path);
    if (::chmod(path.c_str(), mode) != 0) return errno_error("set the mode of", path);
    return {};
}

Result<Fd> memory_file(std::string_view data) {
    Fd fd(::memfd_create("jobwarden", MFD_CLOEXEC));
    if (!fd) return errno_error("create", "a memory file");
    JW_TRY(write_all(fd.get(), "a memory file", data));
    ::lseek(fd.get(), 0, SEEK_SET);
    return fd;
}

Result<Pipe> make_pipe(int flags) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), flags | O_CLOEXEC) != 0) return errno_error("create", "a pipe");
    return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<Directory> Directory::open(const std::string& path) {
    Fd fd = JW_TRY(jw::open_file(path, O_RDONLY | O_DIRECTORY));
    return Directory(std::move(fd), path);
}

Result<Directory> Directory::subdirectory(const std::string& name) const {
    Fd fd = JW_TRY(open_file(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    return Directory(std::move(fd), path_of(name));
}

bool Directory::has(const std::string& name) const {
    return ::faccessat(fd(), name.c_str(), F_OK, 0) == 0;
}

Result<Fd> Directory::open_file(const std::string& name, int flags, mode_t mode) const {
    Fd file(::openat(fd(), name.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
    if (!file) return errno_error("open", path_of(name));
    return file;
}

Result<std::string> Directory::read(const std::string& name) const {
    const Fd file = JW_TRY(open_file(name, O_RDONLY));
    return read_all(file.get(), path_of(name));
}

Result<> Directory::write(const std::string& name, std::string_view data) const {
    const Fd file = JW_TRY(open_file(name, O_WRONLY));
    return write_all(file.get(), path_of(name), data);
}

Result<> Directory::replace(const std::string& name, std::string_view data) const {
    const std::string draft = name + ".new";
    const Fd file = JW_TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW));
    JW_TRY(write_all(file.get(), path_of(draft), data));
    if (::renameat(fd(), draft.c_str(), fd(), name.c_str()) != 0)
        return errno_error("replace", path_of(name));
    return {};
}

Result<std::vector<std::string>> Directory::list(Only only) const {
    const Fd cursor = JW_TRY(open_file(".", O_RDONLY | O_DIRECTORY));
    std::vector<std::string> names;
    alignas(dirent64) std::array<char, 16384> buffer;  // NOLINT(*-member-init): the kernel fills it
    for (;;) {
        const ssize_t got = ::getdents64(cursor.get(), buffer.data(), buffer.size());
        if (got < 0) return errno_error("list", path_);
        if (got == 0) return names;
        for (ssize_t at = 0; at < got;) {
            const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
            const std::string_view name = entry->d_name;
            const bool wanted = only == Only::anything || entry->d_type == DT_DIR;
            if (wanted && name != "." && name != "..") names.emplace_back(name);
            at += entry->d_reclen;
        }
    }
}

}  // namespace jw
