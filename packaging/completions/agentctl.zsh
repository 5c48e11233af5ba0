#compdef agentctl
# Commands and options come from agentctl's --help, so they are never out of date.

local -a choices
if ((CURRENT == 2)); then
    choices=(${(f)"$(agentctl --help | sed -n 's/^  \([a-z-]*\)  */\1:/p')"})
    _describe command choices
elif [[ $PREFIX == -* ]]; then
    compadd -- ${(f)"$(agentctl $words[2] --help 2>/dev/null | grep -oE '^  (-. \[ |-., | *)--[a-z-]+' | grep -oE -- '--[a-z-]+')"}
elif agentctl $words[2] --help 2>/dev/null | grep -q '^Usage:.* JOB'; then
    compadd -- ${(f)"$(agentctl jobs 2>/dev/null | awk '/^[0-9]/ { print $1 }')"}
else
    _files
fi
