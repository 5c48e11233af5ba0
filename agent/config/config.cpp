#include "agent/config/config.hpp"

#include <algorithm>
#include <filesystem>

#include "agent/config/policy.hpp"
#include "agent/config/scheduler.hpp"
#include "agent/os/files.hpp"
#include "agent/os/system.hpp"
#include "shipped_tables.hpp"

namespace jw {
namespace {

void read_listen(Section& section, AgentSettings& agent) {
    std::string address;
    if (!section.read("listen", address)) return;
    agent.listen = address == "off" ? "" : address;
    const auto colon = address.rfind(':');
    const bool valid =
        colon != std::string::npos && colon > 0 && parse_number<std::uint16_t>(address.substr(colon + 1));
    if (!valid && !agent.listen->empty()) {
        section.refuse("listen", fail("{} is not ADDRESS:PORT or \"off\"", quote(address)));
    }
}

void read_agent(Section section, AgentSettings& agent) {
    section.read_path("socket", agent.socket);
    section.read_path("state_dir", agent.state_dir);
    read_listen(section, agent);
    section.read("interval", agent.interval, 100ms, 10s);
    section.read("sensor", agent.sensor);
    section.read("cgroups", agent.cgroups);
    section.read("keep_jobs", agent.keep_jobs, 1s);
    std::vector<std::string> hooks;
    section.read("hooks_off", hooks);
    for (const std::string& hook : hooks) agent.hooks_off.push_back(section.choose<Hook>("hooks_off", hook));
    section.read_path("verdict_dir", agent.verdict_dir);
    section.read("keep_verdicts", agent.keep_verdicts, 1s);
    if (section.read("node_name", agent.node_name) && !is_plain_name(agent.node_name)) {
        section.refuse("node_name", fail("{} is not a node's name", quote(agent.node_name)));
    }
    section.finish();
}

void read_notify(Section section, NotifySettings& notify) {
    if (section.read("command", notify.command) && !notify.command.empty() &&
        !notify.command[0].starts_with('/')) {
        section.refuse("command", fail("must start with the absolute path of a program"));
    }
    section.read("mail", notify.mail);
    section.read_path("sendmail", notify.sendmail);
    section.read("mail_domain", notify.mail_domain);
    section.read("per_user_per_hour", notify.per_user_per_hour, 1, 100'000);
    section.finish();
}

void read_recorder(Section section, RecorderSettings& recorder) {
    section.read("enabled", recorder.enabled);
    section.read("keep", recorder.keep, 1min);
    if (section.read("max_size", recorder.max_size) && recorder.max_size < mib(1)) {
        section.refuse("max_size", fail("must be at least 1M"));
    }
    section.finish();
}

void read_metrics(Section section, MetricsSettings& metrics) {
    section.read("per_job", metrics.per_job);
    section.read("max_jobs", metrics.max_jobs, 1, 100'000);
    section.read("linger", metrics.linger, 0s, 1h);
    section.finish();
}

Runtime read_runtime(Section section) {
    Runtime runtime;
    section.read("name", runtime.name);
    section.read("libraries", runtime.libraries);
    section.read("threads", runtime.threads);
    section.read("sections", runtime.sections);
    section.read("variables", runtime.variables);
    section.read("fix", runtime.fix);
    section.read("presets", runtime.presets);
    section.read("note", runtime.note);
    section.read("pool", runtime.pool);
    section.finish();
    if (runtime.name.empty()) section.refuse("name", fail("is missing"));
    if (runtime.variables.empty() && runtime.fix.empty() && runtime.note.empty()) {
        section.refuse("", fail("gives no advice").with_hint("set variables, fix or note"));
    }
    return runtime;
}

Layout read_layout(Section section) {
    Layout layout;
    section.read("name", layout.name);
    section.read("scheduler", layout.scheduler);
    section.read("cgroups", layout.cgroups);
    section.read("not_jobs", layout.not_jobs);
    section.read("daemons", layout.daemons);
    section.read("format", layout.format);
    section.read("query", layout.query);
    if (!section.read("final_query", layout.final_query)) layout.final_query = layout.query;
    section.read("notify", layout.notify);
    section.read("cancel", layout.cancel);
    section.read("holdings", layout.holdings);
    section.finish();
    if (layout.name.empty()) section.refuse("name", fail("is missing"));
    if (layout.scheduler == Scheduler::jobwarden)
        section.refuse("scheduler", fail("must be another than jobwarden"));
    for (const std::string& pattern : layout.cgroups) {
        const std::string last = pattern.substr(pattern.rfind('/') + 1);
        if (last.find("{id}") == std::string::npos && last.find("{opaque}") == std::string::npos) {
            section.refuse("cgroups", fail("{} has no {{id}} in its last part", quote(pattern)));
        }
    }
    return layout;
}

/// The first table of a name wins, so the site's are added before the shipped ones.
void add_named_tables(Section& root, Settings& settings) {
    const auto add = [&](const char* key, auto read, auto& all) {
        for (const Section& section : root.tables(key)) {
            auto item = read(section);
            if (std::ranges::none_of(all, [&](const auto& other) { return other.name == item.name; }))
                all.push_back(std::move(item));
        }
    };
    add("runtime", read_runtime, settings.runtimes);
    add("layout", read_layout, settings.layouts);
}

/// The parser's own words say what it met, but not what people usually meant.
std::string syntax_hint(std::string_view line) {
    if (line.find("\xe2\x80") != std::string_view::npos)
        return "the line has a typographic quote or dash; retype it";
    const std::string_view value = trim(line.substr(std::min(line.find('=') + 1, line.size())));
    const bool unquoted =
        line.find('=') != std::string_view::npos && value.find_first_of("\"'[") == std::string_view::npos;
    return unquoted ? "text, sizes and durations go in quotes, such as \"30s\"" : "";
}

Result<toml::table> parse_toml(std::string_view text, const std::string& file) {
    if (text.find('\0') != std::string_view::npos)
        return fail("{} is not UTF-8 text", file).with_hint("save it as UTF-8");
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const auto line = error.source().begin.line;
        for (std::size_t skipped = 1; skipped < line; ++skipped) text.remove_prefix(text.find('\n') + 1);
        return fail("{}:{}: {}", file, line, printable(error.description()))
            .with_hint(syntax_hint(text.substr(0, text.find('\n'))));
    }
}

}  // namespace

Result<LoadedSettings> parse_settings(std::string_view text, const std::string& file) {
    const toml::table document = JW_TRY(parse_toml(text, file));
    const toml::table builtin = JW_TRY(parse_toml(shipped_tables, "the shipped tables"));
    Diagnostics diagnostics{.file = file};
    Settings settings;
    Section root(&document, "", diagnostics);
    read_agent(root.table("agent"), settings.agent);
    read_scheduler(root, settings.scheduler);
    read_policies(root.table("policy"), settings);
    read_notify(root.table("notify"), settings.notify);
    read_recorder(root.table("recorder"), settings.recorder);
    read_metrics(root.table("metrics"), settings.metrics);
    add_named_tables(root, settings);
    root.finish();
    Section shipped(&builtin, "", diagnostics);
    add_named_tables(shipped, settings);
    if (diagnostics.error) return *diagnostics.error;
    return LoadedSettings{std::move(settings), std::move(diagnostics.warnings)};
}

Result<LoadedSettings> load_settings(const std::string& path) {
    const Uid uid = ::geteuid();
    const std::string file = path.empty() ? default_settings_file(uid) : path;
    const auto text = read_file(file, mib(1).count);
    if (!text && !(path.empty() && text.error().code == ENOENT)) return text.error();
    LoadedSettings loaded = JW_TRY(parse_settings(text ? *text : "", printable(file)));
    std::error_code ignored;
    if (text) loaded.settings.file = std::filesystem::absolute(file, ignored);
    AgentSettings& agent = loaded.settings.agent;
    if (agent.socket.empty()) agent.socket = default_socket(uid);
    if (agent.state_dir.empty()) agent.state_dir = default_state_dir(uid);
    return loaded;
}

}  // namespace jw
