jobwarden_layer(shelf SOURCES shelf.cpp USES os)
