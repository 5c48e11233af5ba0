jobwarden_layer(sensor SOURCES ebpf.cpp procfs.cpp sensor.cpp USES proc LINKS jw_bpf)
