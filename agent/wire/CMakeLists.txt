jobwarden_layer(wire SOURCES codec.cpp node_views.cpp queue_views.cpp verdict.cpp views.cpp
                USES explain sched script topology LINKS nlohmann_json::nlohmann_json)
