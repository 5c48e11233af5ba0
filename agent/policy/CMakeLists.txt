jobwarden_layer(policy SOURCES ending.cpp episode.cpp judge.cpp ladder.cpp memory.cpp replay.cpp threads.cpp USES model)
