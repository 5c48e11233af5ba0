# What `cmake --install` installs, in three components that match the three packages.
set(JOBWARDEN_UNIT_DIR lib/systemd/system CACHE STRING "Where systemd units go")
set(JOBWARDEN_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING "Where zsh completions go")
set(data ${CMAKE_INSTALL_DATADIR}/jobwarden)

install(TARGETS jobwarden COMPONENT daemon)
install(TARGETS jobwarden-helper jobwarden-launcher DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/jobwarden COMPONENT daemon)
install(FILES jobwarden.toml DESTINATION ${data} COMPONENT daemon)
install(DIRECTORY profiles DESTINATION ${data} COMPONENT daemon)
install(PROGRAMS slurm-task-prolog.sh DESTINATION ${data} COMPONENT daemon)

# At install time, since `cmake --install --prefix` can still change where the programs are.
foreach(unit jobwarden.service jobwarden-jobs.service)
    install(CODE "
        cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_BINDIR}\" OUTPUT_VARIABLE bindir)
        cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_LIBEXECDIR}\" OUTPUT_VARIABLE libexecdir)
        configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/${unit}.in\" \"${CMAKE_CURRENT_BINARY_DIR}/${unit}\" @ONLY)"
        COMPONENT daemon)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit} DESTINATION ${JOBWARDEN_UNIT_DIR} COMPONENT daemon)
endforeach()

install(TARGETS agentctl COMPONENT client)
install(FILES completions/agentctl.bash RENAME agentctl
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT client)
install(FILES completions/agentctl.zsh RENAME _agentctl DESTINATION ${JOBWARDEN_ZSH_DIR} COMPONENT client)
install(DIRECTORY ../docs/ DESTINATION ${data}/manual COMPONENT client)
# The built-in tables, where the manual's links lead.
install(FILES ../agent/config/layouts.toml ../agent/config/runtimes.toml DESTINATION ${data}/agent/config COMPONENT client)

install(DIRECTORY ../exporters/prometheus ../exporters/grafana DESTINATION ${data} COMPONENT monitoring
        FILES_MATCHING PATTERN *.yml PATTERN *.json PATTERN source EXCLUDE)

find_program(SCDOC scdoc)
if(NOT SCDOC)
    message(WARNING "scdoc is not installed, so there will be no manual pages")
    return()
endif()
set(pages agentctl.1 jobwarden.8 jobwarden.toml.5)
set(components client daemon daemon)
foreach(page component IN ZIP_LISTS pages components)
    string(REGEX MATCH ".$" section ${page})
    add_custom_command(OUTPUT ${page} COMMAND ${SCDOC} < ${CMAKE_CURRENT_SOURCE_DIR}/man/${page}.scd > ${page}
                       DEPENDS man/${page}.scd)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section}
            COMPONENT ${component})
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
