add_executable(agentctl client.cpp command.cpp doctor.cpp lookup.cpp main.cpp picture.cpp queries.cpp replay.cpp submit.cpp table.cpp top.cpp)
target_compile_definitions(agentctl PRIVATE JOBWARDEN_VERSION="${PROJECT_VERSION}")
target_link_libraries(agentctl PRIVATE jw_config jw_foreign jw_shelf jw_store Boost::program_options PkgConfig::smartcols)
