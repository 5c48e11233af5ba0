jobwarden_layer(base SOURCES cpuset.cpp indices.cpp result.cpp text.cpp units.cpp)
target_link_libraries(jw_base PUBLIC fmt::fmt)
