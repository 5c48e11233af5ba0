# Compiles the BPF programs and wraps them in a libbpf skeleton, which embeds them in the daemon.
find_program(BPF_CLANG NAMES clang clang-19 clang-16 clang-14 REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

set(headers ${libbpf_INCLUDE_DIRS} /usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
list(TRANSFORM headers PREPEND -idirafter)
set(object ${CMAKE_CURRENT_BINARY_DIR}/sensor.bpf.o)
set(skeleton ${CMAKE_CURRENT_BINARY_DIR}/sensor.skel.h)

# BPF_PROG gives every program a context parameter, which these have no use for.
add_custom_command(
    OUTPUT ${object}
    COMMAND ${BPF_CLANG} -target bpf -O2 -g -Wall -Wextra -Wconversion -Wno-unused-parameter -Werror ${headers}
            -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -c ${CMAKE_CURRENT_SOURCE_DIR}/sensor.bpf.c -o ${object}
    DEPENDS sensor.bpf.c kernel.h records.h
    VERBATIM)
add_custom_command(
    OUTPUT ${skeleton}
    COMMAND ${BPFTOOL} gen object ${object}.linked ${object}
    COMMAND ${BPFTOOL} gen skeleton ${object}.linked name sensor_bpf > ${skeleton}.new
    COMMAND ${CMAKE_COMMAND} -E rename ${skeleton}.new ${skeleton}
    DEPENDS ${object}
    VERBATIM)
add_custom_target(bpf_skeleton DEPENDS ${skeleton})

add_library(jw_bpf INTERFACE)
add_dependencies(jw_bpf bpf_skeleton)
target_include_directories(jw_bpf SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(jw_bpf INTERFACE PkgConfig::libbpf)
