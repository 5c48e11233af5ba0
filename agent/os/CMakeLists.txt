jobwarden_layer(os SOURCES files.cpp socket.cpp spawn.cpp system.cpp users.cpp USES model)
