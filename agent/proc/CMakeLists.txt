jobwarden_layer(proc SOURCES inspect.cpp kernel_log.cpp memory.cpp process.cpp USES os)
