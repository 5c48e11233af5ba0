#pragma once

#include <string>
#include <vector>

#include "agent/base/result.hpp"
#include "agent/model/terms.hpp"

namespace jw {

struct Command {
    std::vector<std::string> arguments{};  // the first is the program; without a slash, PATH is searched
    std::vector<std::string> environment{};
    std::vector<int>
        descriptors{};  // become 0, 1, 2, ...; -1, and any missing of the first three, is /dev/null
};

/// Starts a command in a session of its own, with default signals and no other descriptor of ours.
Result<Pid> spawn(const Command& command);

/// The null-terminated array that exec takes. It points into `strings`.
std::vector<char*> exec_array(const std::vector<std::string>& strings);

std::vector<std::string> current_environment();

/// The path of a program of ours: beside the running one, or where it is installed for that one to find.
Result<std::string> sibling_program(const std::string& name);

}  // namespace jw
