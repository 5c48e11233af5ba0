find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED)
include(GoogleTest)

# Workloads are measured, so sanitizers must not change their size or their speed.
add_executable(workload workloads/workload.cpp)
add_executable(openmp workloads/openmp.cpp)
target_link_libraries(workload PRIVATE Threads::Threads)
target_link_libraries(openmp PRIVATE OpenMP::OpenMP_CXX)
foreach(program workload openmp)
    target_compile_options(${program} PRIVATE -fno-sanitize=all)
    target_link_options(${program} PRIVATE -fno-sanitize=all)
endforeach()

# Unoptimised, since tests take longer to compile than to run.
function(jobwarden_tests name directory)
    file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
    add_executable(${name} ${sources})
    target_compile_options(${name} PRIVATE -O0 -Wno-dangling-else)
    target_compile_definitions(${name} PRIVATE JOBWARDEN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
endfunction()

jobwarden_tests(unit_tests unit jw_batch jw_config)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

# They measure how CPUs are shared, so each needs the machine to itself.
jobwarden_tests(e2e_tests e2e jw_proc jw_topology nlohmann_json::nlohmann_json)
add_dependencies(e2e_tests jobwarden agentctl workload openmp)
gtest_discover_tests(e2e_tests DISCOVERY_MODE PRE_TEST TEST_FILTER -Guest* NO_PRETTY_VALUES
                     PROPERTIES LABELS e2e RUN_SERIAL TRUE TIMEOUT 300)

# In the guest: the tests that need it, and those that depend most on the kernel and the cgroup version.
set(in_guest "Guest*:KernelOom.*/ebpf:Memory.*/ebpf:Ending.*/ebpf:Offender.ASpinner*/ebpf:Offender.TheThrottle*/ebpf")
function(jobwarden_guest kernel cgroups labels)
    set(name guest.linux-${kernel}.cgroup-${cgroups})
    add_test(NAME ${name}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guest/run.sh ${PROJECT_BINARY_DIR}/guest ${kernel} ${cgroups}
                     $<TARGET_FILE:e2e_tests> --gtest_color=no --gtest_filter=${in_guest})
    set_tests_properties(${name} PROPERTIES LABELS "${labels}" RUN_SERIAL TRUE SKIP_RETURN_CODE 77 TIMEOUT 1500)
endfunction()
jobwarden_guest(6.1 v2 guest)
jobwarden_guest(6.12 v2 "guest;full")
jobwarden_guest(6.1 v1 "guest;full")
