# From the bottom up: each directory uses only those before it.
foreach(layer
        base model                                                         # plain data
        policy measure sched script explain foreign                        # decisions: no system calls
        wire os config proc cgroup confine sensor store shelf launch loop  # adapters
        guard batch site                                                   # the daemon's roles
        helper daemon ctl)                                                 # programs
    add_subdirectory(${layer})
endforeach()
