jobwarden_layer(launch SOURCES fields.cpp spool.cpp USES os)
