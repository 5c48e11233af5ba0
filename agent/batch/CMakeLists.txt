jobwarden_layer(batch SOURCES batch.cpp books.cpp launcher.cpp USES guard sched script)
