// libFuzzer's entry point. JOBWARDEN_FUZZ names the target.

#include <cstdint>

#include "agent/os/system.hpp"
#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const auto target =
        jw::test::fuzz_targets().at(jw::environment_variable("JOBWARDEN_FUZZ").value_or(""));
    target({reinterpret_cast<const char*>(data), size});
    return 0;
}
