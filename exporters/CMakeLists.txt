jobwarden_layer(exporter SOURCES prometheus/exporter.cpp USES model LINKS PkgConfig::prometheus-cpp-pull)
