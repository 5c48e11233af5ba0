jobwarden_layer(policy SOURCES ending.cpp episode.cpp judge.cpp ladder.cpp memory.cpp overrides.cpp replay.cpp threads.cpp USES model)
