file(READ runtimes.toml runtimes)
file(READ layouts.toml layouts)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtimes.toml layouts.toml)
file(CONFIGURE OUTPUT shipped_tables.hpp @ONLY
     CONTENT "#pragma once\nconstexpr const char* shipped_tables = R\"toml(@runtimes@@layouts@)toml\";\n")

jobwarden_layer(config SOURCES config.cpp policy.cpp scheduler.cpp section.cpp USES os LINKS PkgConfig::tomlplusplus)
target_include_directories(jw_config SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
