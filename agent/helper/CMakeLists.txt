add_executable(jobwarden-helper job.cpp main.cpp scratch.cpp supervisor.cpp)
target_link_libraries(jobwarden-helper PRIVATE jw_confine jw_launch jw_shelf)

add_executable(jobwarden-launcher launcher.cpp)
target_link_libraries(jobwarden-launcher PRIVATE jw_cgroup jw_launch PkgConfig::libsystemd)
