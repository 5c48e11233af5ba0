jobwarden_layer(confine SOURCES enclosure.cpp USES cgroup proc)
