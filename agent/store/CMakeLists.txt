jobwarden_layer(store SOURCES recording.cpp samples.cpp sqlite.cpp store.cpp USES wire
                LINKS PkgConfig::sqlite3 PkgConfig::zlib)
