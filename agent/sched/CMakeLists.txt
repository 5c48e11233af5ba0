jobwarden_layer(sched SOURCES admission.cpp calendar.cpp caps.cpp fair_share.cpp inventory.cpp pass.cpp queue.cpp
                              simulation.cpp standing.cpp swf.cpp
                USES model topology)
