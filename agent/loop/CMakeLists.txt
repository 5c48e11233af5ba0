jobwarden_layer(loop SOURCES children.cpp log.cpp loop.cpp names.cpp server.cpp workers.cpp USES os
                LINKS PkgConfig::libsystemd Threads::Threads)
