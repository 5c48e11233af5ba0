jobwarden_layer(foreign SOURCES facts.cpp layout.cpp lsf.cpp pbs.cpp slurm.cpp USES script
                LINKS nlohmann_json::nlohmann_json)
