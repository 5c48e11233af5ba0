jobwarden_layer(explain SOURCES account.cpp advice.cpp diagnosis.cpp layout.cpp screen.cpp mail.cpp outsiders.cpp pages.cpp request.cpp runtimes.cpp story.cpp
                USES topology policy)
