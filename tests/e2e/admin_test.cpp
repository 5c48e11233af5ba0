// What an admin looks at: top, doctor, the manual page, completions and profiles.

#include <filesystem>

#include "tests/e2e/terminal.hpp"

namespace jw::test {
namespace {

const std::string packaging = JOBWARDEN_SOURCE_DIR "/packaging";

using Admin = Node;

Json check_of(const Ran& doctor, const std::string& area) {
    for (const Json& check : Json::parse(doctor.out)) {
        if (check["area"] == area) return check;
    }
    throw std::runtime_error("doctor says nothing of " + area);
}

TEST_F(Admin, TopFitsALargeNodeInASmallTerminalWithOffendersFirst) {
    start({{"scheduler.bind", "false"},
           {"scheduler.topology", "'pack:2 core:96 pu:2'"},
           {"policy.threads.action", "'warn'"}});
    for (int i = 0; i < 24; ++i) submit("sleep 600", {"-c", "12"});
    await_action(submit("workload spin 16", {"-J", "greedy"}), "warn");

    Terminal terminal(path("tmux"), variables());
    terminal.type("agentctl top; echo left with $?");
    const std::string screen = terminal.await_text("NOTE\n!a 25  root     greedy");
    EXPECT_THAT(screen, HasSubstr("25 running, 0 waiting   94 of 384 CPUs free"));
    EXPECT_THAT(screen, HasSubstr("S0  bbbbbbcccccc"));
    await("red", [&] { return terminal.screen_with_colours().find("\x1b[41m") != std::string::npos; });
    terminal.await_text("j and k scroll");
    terminal.press("j");
    terminal.await_text("jobs 2 to ");
    terminal.resize(120, 40);
    await("a frame with every job", [&] { return terminal.screen().find("scroll") == std::string::npos; });
    terminal.press("q");
    EXPECT_THAT(terminal.await_text("left with 0"), Not(HasSubstr("greedy")));

    terminal.type("clear; NO_COLOR=1 agentctl top --once");
    terminal.await_text("greedy");
    EXPECT_THAT(terminal.screen_with_colours(), Not(HasSubstr("\x1b")));
    EXPECT_THAT(ctl({"top"}).out, testing::AllOf(HasSubstr("greedy"), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(query({"top"})["jobs"].size(), 25U);
}

TEST_F(Admin, DoctorNamesWhatIsWrongAndItsFix) {
    Ran doctor = ctl({"doctor", "--json"});
    EXPECT_EQ(doctor.status, 1);
    EXPECT_EQ(check_of(doctor, "daemon")["state"], "failed");
    EXPECT_THAT(check_of(doctor, "daemon")["fix"].get<std::string>(), HasSubstr("jobwarden"));

    start({{"agent.hooks_off", "['signal']"}});
    doctor = ctl({"doctor", "--json"});
    EXPECT_EQ(doctor.status, 0) << doctor.out;
    EXPECT_EQ(check_of(doctor, "cgroups")["state"], "ok");
    EXPECT_EQ(check_of(doctor, "sensor")["state"], "degraded");
    EXPECT_THAT(ctl({"doctor"}).out, HasSubstr("fix: take it out of agent.hooks_off"));

    spit(path("settings.toml"), "[policy.thread]\n");
    EXPECT_THAT(unwrapped(ctl({"doctor"}).out), HasSubstr("did you mean threads?"));
    EXPECT_EQ(ctl({"doctor"}).status, 1);
}

TEST_F(Admin, DoctorSaysThatItOnlyObservesOnlyIfNoRuleActs) {
    const Keys passive{{"policy.threads.action", "'observe'"},
                       {"policy.memory.action", "'observe'"},
                       {"policy.strays.action", "'observe'"}};
    start(passive);
    EXPECT_THAT(unwrapped(ctl({"doctor"}).out), HasSubstr("it only observes"));
    configure(passive, "[[policy.override]]\nusers = ['nobody']\nthreads.action = 'kill'\n");
    reload();
    EXPECT_THAT(unwrapped(ctl({"doctor"}).out), HasSubstr("threads: kill, memory: observe"));
}

TEST_F(Admin, TheManualPageAndTheCompletionsKnowEveryCommand) {
    const auto complete = [&](const std::string& words) {
        const std::string script =
            ". " + packaging + "/completions/agentctl.bash; COMP_WORDS=(agentctl " + words +
            "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _agentctl; echo ${COMPREPLY[@]}";
        return unwrapped(run({"bash", "-c", script}, {}, variables()).out);
    };
    start();
    EXPECT_EQ(complete("why-k"), "why-killed");
    EXPECT_EQ(complete("submit --cpus-per-t"), "--cpus-per-task");
    EXPECT_EQ(complete("cancel ''"), "");
    submit("sleep 600");
    EXPECT_EQ(complete("cancel ''"), "1");
    const std::string commands = complete("''");
    for (const std::string_view command : split(commands, " "))
        EXPECT_THAT(slurp(packaging + "/man/agentctl.1.scd"), HasSubstr(fmt::format("*{}*", command)));

    const std::string zsh = "compadd() { echo $@; }; words=(agentctl jobs --); CURRENT=3; PREFIX=--; . " +
                            packaging + "/completions/agentctl.zsh";
    EXPECT_THAT(run({"zsh", "-fc", zsh}).out, HasSubstr("--all --since"));
}

TEST_F(Admin, EveryProfileIsValid) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(packaging)) {
        if (file.path().extension() != ".toml") continue;
        const Ran checked = run({"jobwarden", "--check-config", "--config", file.path()});
        EXPECT_EQ(checked.status, 0) << file.path();
        EXPECT_THAT(split(checked.err, "\n"), testing::Each(HasSubstr("is no device file")))
            << "which only its own site has";
    }
}

}  // namespace
}  // namespace jw::test
