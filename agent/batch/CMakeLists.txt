jobwarden_layer(batch SOURCES batch.cpp launcher.cpp USES guard sched)
