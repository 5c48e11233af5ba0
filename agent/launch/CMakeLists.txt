jobwarden_layer(launch SOURCES fields.cpp remote.cpp spool.cpp USES proc)
