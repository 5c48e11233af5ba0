jobwarden_layer(script SOURCES directives.cpp environment.cpp file_names.cpp foresight.cpp forms.cpp lsf.cpp options.cpp pbs.cpp
                               submission.cpp words.cpp
                USES model)
