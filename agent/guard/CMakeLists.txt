jobwarden_layer(guard
    SOURCES culprit_watch.cpp guard.cpp memory_watch.cpp notifier.cpp recorder.cpp restraints.cpp services.cpp throttle.cpp watch.cpp
    USES confine launch loop measure sensor store)
