jobwarden_layer(explain SOURCES account.cpp advice.cpp layout.cpp mail.cpp outsiders.cpp pages.cpp request.cpp runtimes.cpp story.cpp
                USES policy)
