#include "agent/launch/spool.hpp"

#include <sys/stat.h>

#include "agent/launch/fields.hpp"

namespace jw {
namespace {

constexpr std::int64_t format = 1;

Fields fields_of(const Plan& plan) {
    Fields fields;
    fields.add_number("format", format)
        .add(plan.owner)
        .add("interpreter", plan.interpreter)
        .add("argument", plan.arguments)
        .add("variable", plan.environment)
        .add("directory", plan.directory)
        .add("output", plan.output)
        .add("error", plan.error)
        .add_number("umask", plan.umask)
        .add_number("open_files", plan.open_files)
        .add("cpus", plan.affinity.str())
        .add("cgroup", plan.cgroups)
        .add_number("grace", plan.grace.count())
        .add("input", plan.input)
        .add_number("append", plan.append ? 1 : 0)
        .add("scratch", plan.scratch)
        .add("host_file", plan.host_file)
        .add("hosts", plan.hosts)
        .add("memory_nodes", plan.memory_nodes.str());
    return fields;
}

}  // namespace

Result<Spool> Spool::create(const std::string& path, const Plan& plan, std::string_view script) {
    if (const auto stale = open(path)) stale->remove();
    JW_TRY(make_directories(path, 0711));
    Spool spool = JW_TRY(open(path));
    JW_TRY(spool.directory_.replace("plan", fields_of(plan).bytes()));
    const Fd file = JW_TRY(spool.directory_.open_file("script", O_WRONLY | O_CREAT | O_EXCL, 0500));
    JW_TRY(write_all(file.get(), spool.script_path(), script));
    if (::geteuid() == 0 && ::fchown(file.get(), plan.owner.uid, plan.owner.gid) != 0) {
        return errno_error("hand over", spool.script_path());
    }
    if (::mkfifoat(spool.directory_.fd(), "control", 0600) != 0) return errno_error("create a FIFO in", path);
    return spool;
}

Result<Spool> Spool::open(const std::string& path) {
    Directory directory = JW_TRY(Directory::open(path));
    return Spool(std::move(directory));
}

Result<Plan> Spool::plan() const {
    const Fields fields(JW_TRY(directory_.read("plan")));
    if (fields.number("format") != format)
        return fail("{}/plan is from another version of jobwarden", path());
    Owner owner = JW_TRY(fields.owner());
    return Plan{.owner = std::move(owner),
                .interpreter = fields.all("interpreter"),
                .arguments = fields.all("argument"),
                .environment = fields.all("variable"),
                .directory = fields.text("directory"),
                .output = fields.text("output"),
                .error = fields.text("error"),
                .umask = static_cast<unsigned>(fields.number("umask").value_or(077)),
                .open_files = fields.number("open_files").value_or(1024),
                .affinity = fields.cpus("cpus"),
                .cgroups = fields.all("cgroup"),
                .grace = Duration(fields.number("grace").value_or(0)),
                .input = fields.text("input"),
                .append = fields.number("append") == 1,
                .scratch = fields.text("scratch"),
                .host_file = fields.text("host_file"),
                .hosts = fields.text("hosts"),
                .memory_nodes = fields.cpus("memory_nodes")};
}

Result<Fd> Spool::listen() const {
    // For writing as well, so that it never reads as ended while the daemon is away.
    return directory_.open_file("control", O_RDWR | O_NONBLOCK);
}

Result<Fd> Spool::connect() const {
    return directory_.open_file("control", O_WRONLY | O_NONBLOCK);
}

Result<> Spool::set_root(ProcessId supervisor) const {
    return directory_.replace("root", Fields().add_processes("root", {supervisor}).bytes());
}

std::optional<ProcessId> Spool::root() const {
    const auto roots = Fields(directory_.read("root").value_or("")).processes("root");
    return roots.empty() ? std::nullopt : std::optional(roots.front());
}

Result<> Spool::set_outcome(const Outcome& outcome) const {
    const Exit& exit = outcome.exit;
    Fields fields;
    if (exit.code) fields.add_number("code", *exit.code);
    if (exit.signal) fields.add_number("signal", *exit.signal);
    fields.add_number("format", format)
        .add_number("pid", exit.pid)
        .add_number("had_children", exit.had_children ? 1 : 0)
        .add_number("after_stop", exit.after_stop ? 1 : 0)
        .add_number("leftovers", exit.leftovers)
        .add("failure", exit.failure)
        .add_number("script_ended", outcome.script_ended.time_since_epoch().count())
        .add_number("ended", outcome.ended.time_since_epoch().count())
        .add_number("ended_wall", outcome.ended_wall.time_since_epoch().count())
        .add_number("cpu_time", outcome.cpu_time.count())
        .add("largest_process", std::to_string(outcome.largest_process.count))
        .add("read", std::to_string(outcome.read.count))
        .add("written", std::to_string(outcome.written.count));
    return directory_.replace("outcome", fields.bytes());
}

std::optional<Outcome> Spool::outcome() const {
    const Fields fields(directory_.read("outcome").value_or(""));
    if (!fields.number("format")) return std::nullopt;
    const auto whole = [&](std::string_view key) { return parse_number<int>(fields.text(key)); };
    const auto time = [&](std::string_view key) { return Duration(fields.number(key).value_or(0)); };
    const auto size = [&](std::string_view key) {
        return Bytes{parse_number<std::uint64_t>(fields.text(key)).value_or(0)};
    };
    return Outcome{.exit = {.pid = whole("pid").value_or(0),
                            .code = whole("code"),
                            .signal = whole("signal"),
                            .had_children = whole("had_children") == 1,
                            .after_stop = whole("after_stop") == 1,
                            .leftovers = whole("leftovers").value_or(0),
                            .failure = printable(fields.text("failure"), 1024)},
                   .script_ended = Instant(time("script_ended")),
                   .ended = Instant(time("ended")),
                   .ended_wall = WallTime(time("ended_wall")),
                   .cpu_time = time("cpu_time"),
                   .largest_process = size("largest_process"),
                   .read = size("read"),
                   .written = size("written")};
}

void Spool::remove() const {
    for (const std::string& name : directory_.list().value_or({}))
        ::unlinkat(directory_.fd(), name.c_str(), 0);
    ::rmdir(path().c_str());
}

}  // namespace jw
