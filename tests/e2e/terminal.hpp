#pragma once

#include "agent/base/text.hpp"
#include "tests/e2e/node.hpp"

namespace jw::test {

/// A real terminal, as a tmux server of the test's own, with a shell in it.
class Terminal {
public:
    Terminal(std::string socket, Words variables) : socket_(std::move(socket)) {
        variables.emplace_back("PS1=$ ");
        run({"tmux", "-S", socket_, "-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "sh"}, {},
            variables);
    }
    ~Terminal() { tmux({"kill-server"}); }
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;

    void press(const std::string& key) { tmux({"send-keys", key}); }
    void type(const std::string& line) { tmux({"send-keys", line, "Enter"}); }
    void resize(int columns, int rows) {
        tmux({"resize-window", "-x", std::to_string(columns), "-y", std::to_string(rows)});
    }
    std::string screen() { return tmux({"capture-pane", "-p"}); }
    std::string screen_with_colours() { return tmux({"capture-pane", "-p", "-e"}); }

    std::string await_text(const std::string& text) {
        std::string shown;
        await(quote(text) + " on the screen",
              [&] { return (shown = screen()).find(text) != std::string::npos; });
        return shown;
    }

private:
    std::string tmux(Words arguments) {
        arguments.insert(arguments.begin(), {"tmux", "-S", socket_});
        return run(arguments).out;
    }

    std::string socket_;
};

}  // namespace jw::test
