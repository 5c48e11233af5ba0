jobwarden_layer(sched SOURCES queue.cpp request.cpp USES model topology)
