jobwarden_layer(cgroup SOURCES cgroup.cpp mounts.cpp tree.cpp USES os)
