file(READ runtimes.toml runtimes)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtimes.toml)
file(CONFIGURE OUTPUT builtin_runtimes.hpp @ONLY
     CONTENT "#pragma once\nconstexpr const char* builtin_runtimes = R\"toml(@runtimes@)toml\";\n")

jobwarden_layer(config SOURCES config.cpp policy.cpp section.cpp USES os LINKS PkgConfig::tomlplusplus)
target_include_directories(jw_config SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
