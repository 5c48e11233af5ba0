add_executable(jobwarden api.cpp daemon.cpp main.cpp orders.cpp setup.cpp)
target_compile_definitions(jobwarden PRIVATE JOBWARDEN_VERSION="${PROJECT_VERSION}")
target_link_libraries(jobwarden PRIVATE jw_batch jw_site jw_config jw_exporter Boost::program_options)
add_dependencies(jobwarden jobwarden-helper jobwarden-launcher)
