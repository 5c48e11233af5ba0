jobwarden_layer(topology SOURCES discover.cpp placement.cpp USES base LINKS PkgConfig::hwloc)
