#include "agent/shelf/shelf.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/text.hpp"

namespace jw {
namespace {

constexpr int most_examined = 200;

std::uint64_t leading_number(std::string_view name) {
    return parse_number<std::uint64_t>(name.substr(0, name.find_first_not_of("0123456789"))).value_or(0);
}

/// By the job's number, and an array's tasks by theirs too, so that no directory grows without bound.
std::vector<std::string> path_of(const std::string& job) {
    const auto task = job.find_first_of("_[");
    const std::uint64_t block =
        task == std::string::npos ? 0 : leading_number(std::string_view(job).substr(task + 1)) / 1000;
    const std::uint64_t thousand = leading_number(job) / 1000;
    // A PBS id is found with or without its server.
    return {block == 0 ? std::to_string(thousand) : fmt::format("{}-{}", thousand, block),
            job.substr(0, job.find('.'))};
}

std::vector<std::string> oldest_first(const Directory& directory) {
    std::vector<std::string> names = directory.list().value_or({});
    std::ranges::sort(names, {}, leading_number);
    return names;
}

bool changed_before(const Directory& directory, WallTime time) {
    struct stat info{};
    return ::fstat(directory.fd(), &info) == 0 && WallTime(std::chrono::seconds(info.st_mtim.tv_sec)) < time;
}

}  // namespace

Result<> VerdictShelf::check_owner(int fd, const std::string& path) const {
    struct stat info{};
    if (::fstat(fd, &info) != 0) return errno_error("examine", path);
    if (info.st_uid != user_ || (info.st_mode & (S_IWGRP | S_IWOTH)) != 0 ||
        !(S_ISDIR(info.st_mode) || S_ISREG(info.st_mode))) {
        return fail("{} is not uid {}'s alone, so it is not trusted", printable(path), user_)
            .with_hint("an admin should remove it");
    }
    return {};
}

Result<Directory> VerdictShelf::descend(const std::vector<std::string>& names, bool create) const {
    Directory directory = JW_TRY(Directory::open(root_));
    std::vector<std::string> steps{std::to_string(user_)};
    steps.insert(steps.end(), names.begin(), names.end());
    for (const std::string& name : steps) {
        if (create && ::mkdirat(directory.fd(), name.c_str(), 0700) != 0 && errno != EEXIST) {
            return errno_error("create a directory in", directory.path());
        }
        directory = JW_TRY(directory.subdirectory(name));
        JW_TRY(check_owner(directory.fd(), directory.path()));
    }
    return directory;
}

Result<> VerdictShelf::put(const std::string& job, const std::string& node, std::string_view text) const {
    if (!is_plain_name(job) || !is_plain_name(node))
        return fail("{} on {} is no file name", quote(job), quote(node));
    const Directory directory = JW_TRY(descend(path_of(job), true));
    return directory.replace(node + ".json", text);
}

Result<std::vector<std::string>> VerdictShelf::get(const std::string& job) const {
    std::vector<std::string> texts;
    if (!is_plain_name(job)) return texts;
    const auto directory = descend(path_of(job), false);
    if (!directory) return directory.error().code == ENOENT ? Result(texts) : directory.error();
    for (const std::string& name : JW_TRY(directory->list())) {
        if (!name.ends_with(".json")) continue;
        const Fd file = JW_TRY(directory->open_file(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
        JW_TRY(check_owner(file.get(), directory->path() + "/" + name));
        texts.push_back(JW_TRY(read_all(file.get(), name, mib(1).count)));
    }
    return texts;
}

void VerdictShelf::prune(WallTime time) const {
    const auto shelf = descend({}, false);
    if (!shelf) return;
    int budget = most_examined;
    for (const std::string& thousand : oldest_first(*shelf)) {
        const auto jobs = shelf->subdirectory(thousand);
        if (!jobs) continue;
        int kept = 0;
        for (const std::string& name : oldest_first(*jobs)) {
            const auto job = jobs->subdirectory(name);
            if (--budget < 0) return;
            // Ids are in order of submission, not of ending, so a young one is not quite the end of the old
            // ones.
            if (!job || !changed_before(*job, time)) {
                if (++kept == 8) break;
                continue;
            }
            for (const std::string& file : job->list().value_or({})) ::unlinkat(job->fd(), file.c_str(), 0);
            ::unlinkat(jobs->fd(), name.c_str(), AT_REMOVEDIR);
        }
        ::unlinkat(shelf->fd(), thousand.c_str(), AT_REMOVEDIR);
    }
}

Result<std::vector<Uid>> VerdictShelf::users(const std::string& root) {
    const Directory directory = JW_TRY(Directory::open(root));
    std::vector<Uid> found;
    for (const std::string& name : JW_TRY(directory.list())) {
        if (const auto uid = parse_number<Uid>(name)) found.push_back(*uid);
    }
    return found;
}

}  // namespace jw
