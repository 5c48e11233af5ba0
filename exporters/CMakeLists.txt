jobwarden_layer(exporter SOURCES prometheus/exporter.cpp prometheus/metrics.cpp prometheus/snapshot.cpp
                USES model topology LINKS PkgConfig::prometheus-cpp-pull)
