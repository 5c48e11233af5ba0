jobwarden_layer(wire SOURCES codec.cpp views.cpp USES explain topology LINKS nlohmann_json::nlohmann_json)
