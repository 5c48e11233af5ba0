find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED)
include(GoogleTest)

# Workloads are measured, so sanitizers must not change their size or their speed.
add_executable(workload workloads/workload.cpp)
add_executable(openmp workloads/openmp.cpp)
target_link_libraries(workload PRIVATE Threads::Threads)
target_link_libraries(openmp PRIVATE OpenMP::OpenMP_CXX)
add_executable(ranks workloads/ranks.cpp)
target_link_libraries(ranks PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX)
foreach(program workload openmp ranks)
    target_compile_options(${program} PRIVATE -fno-sanitize=all)
    target_link_options(${program} PRIVATE -fno-sanitize=all)
endforeach()

add_compile_definitions(JOBWARDEN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_library(test_support STATIC support/process.cpp)
target_link_libraries(test_support PUBLIC jw_os)

add_executable(bench EXCLUDE_FROM_ALL bench/history.cpp bench/intrusion.cpp bench/jobs.cpp bench/main.cpp bench/queue.cpp
               bench/recorder.cpp bench/watching.cpp)
target_link_libraries(bench PRIVATE test_support jw_proc jw_store)
add_dependencies(bench jobwarden agentctl workload openmp ranks)

# Unoptimised and several files at a time, since tests take longer to compile than to run.
function(jobwarden_tests name directory)
    file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
    add_executable(${name} ${sources})
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
    target_compile_options(${name} PRIVATE -O0 -Wno-dangling-else)
    target_link_libraries(${name} PRIVATE test_support GTest::gmock GTest::gtest_main ${ARGN})
endfunction()

add_library(fuzz_targets STATIC fuzz/targets.cpp)
target_link_libraries(fuzz_targets PUBLIC jw_config jw_foreign jw_proc jw_wire)
if(JOBWARDEN_SANITIZE MATCHES fuzzer)
    add_executable(fuzz fuzz/main.cpp)
    target_link_libraries(fuzz PRIVATE fuzz_targets)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
    add_library(fuzz OBJECT EXCLUDE_FROM_ALL fuzz/main.cpp)  # so that clang-tidy knows how to read it
endif()

# All that has threads, small enough to be built once more for ThreadSanitizer.
jobwarden_tests(thread_tests threads jw_exporter jw_loop)
gtest_discover_tests(thread_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

jobwarden_tests(unit_tests unit fuzz_targets jw_batch jw_shelf)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

# They measure how CPUs are shared, so each needs the machine to itself.
jobwarden_tests(e2e_tests e2e jw_proc jw_store jw_topology nlohmann_json::nlohmann_json)
add_dependencies(e2e_tests jobwarden agentctl workload openmp ranks)
gtest_discover_tests(e2e_tests DISCOVERY_MODE PRE_TEST TEST_FILTER -Guest* NO_PRETTY_VALUES
                     PROPERTIES LABELS e2e RUN_SERIAL TRUE TIMEOUT 300)

# 1,000 crashes, and 20,000 short jobs.
add_test(NAME faults.at-scale COMMAND e2e_tests --gtest_filter=Faults.*Crashes*:Faults.*ShortJobs*)
set_tests_properties(faults.at-scale PROPERTIES ENVIRONMENT JOBWARDEN_TEST_SCALE=25 LABELS "long;full" RUN_SERIAL TRUE TIMEOUT 1800)

# In the guest: the tests that need it, and those that depend most on the kernel and the cgroup version. A guest
# takes one CPU, so each set-up is two boots that can run side by side. The memory tests even them out.
set(guest_node "Guest.*/ebpf:GuestOnce.*:KernelOom.*/ebpf:Ending.AKill*/ebpf:GuestSite.*")
string(APPEND guest_node ":GuestTasks.*:Scheduling.*Devices")
set(guest_alerts "GuestAlerts.*")
set(guest_slurm "GuestSlurm.*:Memory.*/ebpf:OwnKill.*Numa*/ebpf*")
set(guest_procfs "Guest.*/procfs:KernelOom.ASpike*/procfs:Memory.*/ebpf")
function(jobwarden_guest kernel cgroups labels)
    foreach(part ${ARGN})
        set(name guest.linux-${kernel}.cgroup-${cgroups}.${part})
        add_test(NAME ${name}
                 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guest/run.sh ${PROJECT_BINARY_DIR}/guest ${kernel} ${cgroups}
                         $<TARGET_FILE:e2e_tests> --gtest_color=no --gtest_filter=${guest_${part}})
        set_tests_properties(${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 1800)
    endforeach()
endfunction()
jobwarden_guest(6.1 v2 guest node slurm)
jobwarden_guest(6.12 v2 "guest;full" node procfs)
jobwarden_guest(6.1 v1 "guest;full" node slurm)
jobwarden_guest(6.1 v2 "guest;full" alerts)

add_test(NAME alert-rules COMMAND promtool test rules ${CMAKE_CURRENT_SOURCE_DIR}/package/alerts.test.yml)
add_test(NAME package.under-systemd COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/systemd.sh ${PROJECT_BINARY_DIR})
add_test(NAME package.from-a-clone COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/from-clone.sh)
set_tests_properties(package.under-systemd package.from-a-clone PROPERTIES LABELS "package;full" TIMEOUT 1800)
set_tests_properties(package.from-a-clone PROPERTIES RUN_SERIAL TRUE)
