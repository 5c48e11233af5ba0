jobwarden_layer(explain SOURCES account.cpp advice.cpp layout.cpp mail.cpp pages.cpp request.cpp runtimes.cpp USES policy)
