jobwarden_layer(model SOURCES evidence.cpp job.cpp readings.cpp status.cpp usage.cpp USES base)
