#include "agent/os/socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>

#include "agent/base/text.hpp"

namespace jw {
namespace {

/// A new socket, bound or connected to `path` by `call`.
Result<Fd> attach(const std::string& path, int flags, decltype(&::connect) call, std::string_view operation) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    if (path.size() >= sizeof address.sun_path) {
        return fail("the socket path {} is longer than {} bytes", quote(path), sizeof address.sun_path - 1);
    }
    path.copy(address.sun_path, path.size());
    if (path.starts_with('@')) address.sun_path[0] = '\0';
    Fd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
    if (!fd || call(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        return errno_error(operation, path);
    }
    return fd;
}

/// One byte, with room for three descriptors beside it.
struct Envelope {
    Envelope() {
        message.msg_iov = &data;
        message.msg_iovlen = 1;
        message.msg_control = control.data();
        message.msg_controllen = control.size();
    }
    Envelope(const Envelope&) = delete;
    Envelope& operator=(const Envelope&) = delete;

    static constexpr std::size_t payload = 3 * sizeof(int);
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(payload)> control{};
    msghdr message{};
};

}  // namespace

Result<Fd> connect_to(const std::string& path) {
    return attach(path, 0, ::connect, "connect to");
}

Result<Fd> listen_on(const std::string& path) {
    struct stat existing{};
    if (::lstat(path.c_str(), &existing) == 0) {
        if (!S_ISSOCK(existing.st_mode)) return fail("{} exists and is not a socket", printable(path));
        const auto probe = attach(path, SOCK_NONBLOCK, ::connect, "connect to");
        if (probe || probe.error().code == EAGAIN)
            return fail("a daemon already listens on {}", printable(path));
        ::unlink(path.c_str());
    }
    Fd fd = JW_TRY(attach(path, SOCK_NONBLOCK, ::bind, "listen on"));
    if ((!path.starts_with('@') && ::chmod(path.c_str(), 0666) != 0) || ::listen(fd.get(), SOMAXCONN) != 0)
        return errno_error("listen on", path);
    return fd;
}

Result<> send_descriptors(const Fd& connection, const std::array<int, 3>& descriptors) {
    Envelope envelope;
    cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(Envelope::payload);
    std::memcpy(CMSG_DATA(header), descriptors.data(), Envelope::payload);
    if (::sendmsg(connection.get(), &envelope.message, MSG_NOSIGNAL) != 1)
        return errno_error("hand over", "the standard streams");
    return {};
}

Result<std::array<Fd, 3>> receive_descriptors(const Fd& connection) {
    Envelope envelope;
    const bool got = ::recvmsg(connection.get(), &envelope.message, MSG_CMSG_CLOEXEC) == 1;
    const cmsghdr* header = got ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
    if (header == nullptr || header->cmsg_type != SCM_RIGHTS ||
        header->cmsg_len != CMSG_LEN(Envelope::payload))
        return fail("the standard streams were not handed over");
    std::array<int, 3> numbers{};
    std::memcpy(numbers.data(), CMSG_DATA(header), Envelope::payload);
    return std::array{Fd(numbers[0]), Fd(numbers[1]), Fd(numbers[2])};
}

Result<Owner> peer_of(int connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
        return errno_error("identify", "the caller");
    }
    // The first call only tells how much room the groups need.
    size = 0;
    ::getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
    std::vector<Gid> groups(size / sizeof(Gid));
    if (::getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) {
        return errno_error("read", "the caller's groups");
    }
    return Owner{
        .uid = peer.uid, .gid = peer.gid, .groups = std::move(groups), .name = std::to_string(peer.uid)};
}

}  // namespace jw
