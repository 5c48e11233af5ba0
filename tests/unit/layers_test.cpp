// Holds every #include of the product to the layers of docs/architecture.md.

#include <gtest/gtest.h>

#include <filesystem>
#include <map>

#include "agent/base/names.hpp"
#include "agent/base/text.hpp"
#include "tests/support/process.hpp"

namespace jw::test {
namespace {

namespace fs = std::filesystem;

/// From the bottom up. A file belongs to the last of these that its path starts with.
const Words pure{"agent/base/",  "agent/model/",  "topology/",      "agent/policy/", "agent/measure/",
                 "agent/sched/", "agent/script/", "agent/explain/", "agent/foreign/"};
const Words impure{"topology/discover", "bpf/",         "exporters/",    "agent/wire/",    "agent/os/",
                   "agent/config/",     "agent/proc/",  "agent/cgroup/", "agent/confine/", "agent/sensor/",
                   "agent/store/",      "agent/shelf/", "agent/launch/", "agent/loop/",    "agent/guard/",
                   "agent/batch/",      "agent/site/"};
const Words programs{"agent/helper/", "agent/daemon/", "agent/ctl/"};

/// Each outside library, and the only places that may know of it.
const std::map<std::string, Words> libraries{
    {"hwloc", {"topology/discover.cpp"}},
    {"bpf/", {"bpf/", "agent/sensor/ebpf.cpp", "agent/cgroup/devices.cpp"}},
    {"prometheus/", {"exporters/prometheus/"}},
    {"sqlite3", {"agent/store/sqlite.cpp"}},
    {"toml++", {"agent/config/section.hpp"}},
    {"nlohmann/", {"agent/wire/", "agent/foreign/lsf.cpp"}},
    {"systemd/", {"agent/loop/", "agent/helper/launcher.cpp"}},
    {"libsmartcols", {"agent/ctl/table.cpp"}},
    {"boost/", {"agent/ctl/command.cpp", "agent/daemon/main.cpp"}}};

bool starts_with_any(std::string_view text, const Words& starts) {
    return std::ranges::any_of(starts, [&](const std::string& start) { return text.starts_with(start); });
}

std::size_t layer_of(std::string_view path) {
    std::size_t layer = 0;
    std::size_t height = 0;
    for (const Words* group : {&pure, &impure, &programs}) {
        for (const std::string& start : *group) {
            ++height;
            if (path.starts_with(start)) layer = height;
        }
    }
    return layer;
}

/// Empty if `file` may include `header`, which is given with its quote or bracket.
std::string objection(const std::string& file, std::string_view header) {
    const std::string_view name = header.substr(1, header.size() - 2);
    if (layer_of(file) == 0) return "is in no layer";
    if (header.starts_with('"')) {
        if (layer_of(name) > layer_of(file)) return "reaches up";
        return starts_with_any(name, programs) && layer_of(name) != layer_of(file)
                   ? "reaches into another program"
                   : "";
    }
    for (const auto& [library, places] : libraries) {
        if (name.starts_with(library) && !starts_with_any(file, places)) return "lets a library out";
    }
    const bool touches_the_system = starts_with_any(
        name, {"sys/", "linux/", "unistd", "fcntl", "filesystem", "fstream", "iostream", "thread", "cstdio"});
    return touches_the_system && layer_of(file) <= pure.size() ? "is pure, but reaches for the system" : "";
}

TEST(Layers, TheCheckObjectsToEachKindOfBreach) {
    EXPECT_EQ(objection("agent/sched/queue.cpp", "\"agent/os/files.hpp\""), "reaches up");
    EXPECT_EQ(objection("agent/sched/queue.cpp", "\"topology/discover.hpp\""), "reaches up");
    EXPECT_EQ(objection("agent/ctl/main.cpp", "\"agent/daemon/api.hpp\""), "reaches into another program");
    EXPECT_EQ(objection("agent/guard/watch.cpp", "<sqlite3.h>"), "lets a library out");
    EXPECT_EQ(objection("agent/policy/judge.cpp", "<unistd.h>"), "is pure, but reaches for the system");
}

TEST(Layers, EveryIncludeKeepsToThem) {
    int includes = 0;
    for (const char* top : {"agent", "bpf", "exporters", "topology"}) {
        for (const auto& entry : fs::recursive_directory_iterator(fs::path(JOBWARDEN_SOURCE_DIR) / top)) {
            if (!contains(Words{".cpp", ".hpp", ".c", ".h"}, entry.path().extension().string())) continue;
            const std::string file = fs::relative(entry.path(), JOBWARDEN_SOURCE_DIR);
            const std::string text = slurp(entry.path());
            for (const std::string_view line : split(text, "\n")) {
                if (!line.starts_with("#include ")) continue;
                EXPECT_EQ(objection(file, split(line, " ").at(1)), "") << file << ": " << line;
                ++includes;
            }
        }
    }
    EXPECT_GT(includes, 500);
}

}  // namespace
}  // namespace jw::test
