# From the bottom up: each directory uses only those before it.
foreach(layer
        base model                                            # plain data
        policy measure sched explain                          # decisions: no system calls
        wire os config proc cgroup confine sensor store launch loop  # adapters
        guard batch                                           # the daemon's two roles
        helper daemon ctl)                                    # programs
    add_subdirectory(${layer})
endforeach()
