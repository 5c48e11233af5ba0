jobwarden_layer(batch SOURCES arrays.cpp batch.cpp books.cpp launcher.cpp USES guard sched script)
