#include "agent/model/readings.hpp"

#include <cstring>

#include "agent/base/text.hpp"

namespace jw {

Comm to_comm(std::string_view name) {
    Comm comm{};
    name.copy(comm.data(), comm.size() - 1);
    return comm;
}

std::string printable(const Comm& name) {
    return printable(std::string_view(name.data(), strnlen(name.data(), name.size())));
}

}  // namespace jw
