jobwarden_layer(site
    SOURCES discovery.cpp foreign_jobs.cpp logins.cpp publisher.cpp slurm.cpp strays.cpp terminals.cpp
    USES foreign guard)
