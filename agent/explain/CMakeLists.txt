jobwarden_layer(explain SOURCES account.cpp advice.cpp details.cpp diagnosis.cpp layout.cpp mail.cpp notices.cpp outsiders.cpp
                        pages.cpp phrases.cpp request.cpp runtimes.cpp screen.cpp story.cpp
                USES topology policy)
