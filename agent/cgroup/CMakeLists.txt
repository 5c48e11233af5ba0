jobwarden_layer(cgroup SOURCES cgroup.cpp devices.cpp mounts.cpp tree.cpp USES os LINKS PkgConfig::libbpf)
