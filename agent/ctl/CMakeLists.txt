add_executable(agentctl client.cpp command.cpp doctor.cpp lookup.cpp main.cpp offline.cpp orders.cpp picture.cpp queries.cpp
               queue.cpp replay.cpp run.cpp step.cpp step_cpus.cpp submission.cpp submit.cpp table.cpp top.cpp voice.cpp
               fronts/fronts.cpp fronts/lsf.cpp fronts/scontrol.cpp fronts/sinfo.cpp fronts/slurm_accounting.cpp fronts/slurm_jobs.cpp
               fronts/slurm_lists.cpp)
target_compile_definitions(agentctl PRIVATE JOBWARDEN_VERSION="${PROJECT_VERSION}")
target_link_libraries(agentctl PRIVATE jw_config jw_foreign jw_launch jw_shelf jw_store Boost::program_options PkgConfig::smartcols)

# The fronts are links to agentctl, in a directory that is on nobody's PATH until they put it there.
set(installed ${CMAKE_INSTALL_LIBEXECDIR}/jobwarden/fronts)
file(RELATIVE_PATH to_agentctl ${CMAKE_INSTALL_FULL_LIBEXECDIR}/jobwarden/fronts ${CMAKE_INSTALL_FULL_BINDIR}/agentctl)
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fronts ${CMAKE_CURRENT_BINARY_DIR}/links)
foreach(front sbatch srun salloc squeue scancel sinfo sacct sprio sshare scontrol bsub bjobs bkill bqueues bhosts)
    file(CREATE_LINK ../agentctl ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fronts/${front} SYMBOLIC)
    file(CREATE_LINK ${to_agentctl} ${CMAKE_CURRENT_BINARY_DIR}/links/${front} SYMBOLIC)
endforeach()
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/links/ DESTINATION ${installed} COMPONENT client)
