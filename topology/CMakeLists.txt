jobwarden_layer(topology SOURCES discover.cpp placement.cpp tasks.cpp USES base LINKS PkgConfig::hwloc)
