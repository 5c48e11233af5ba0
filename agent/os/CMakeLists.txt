jobwarden_layer(os SOURCES files.cpp socket.cpp spawn.cpp system.cpp terminal.cpp users.cpp USES model)
file(RELATIVE_PATH libexec ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/jobwarden)
target_compile_definitions(jw_os PRIVATE JOBWARDEN_LIBEXEC="${libexec}")
