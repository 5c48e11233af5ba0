# Completion for agentctl(1). Commands and options come from its --help, so they are never out of date.
# shellcheck shell=bash

_agentctl() {
    local word=${COMP_WORDS[COMP_CWORD]} command='' choices='' at
    for ((at = 1; at < COMP_CWORD; ++at)); do
        case ${COMP_WORDS[at]} in
        --socket) ((++at)) ;;
        -*) ;;
        *) command=${command:-${COMP_WORDS[at]}} ;;
        esac
    done
    if [[ -z $command ]]; then
        choices=$(agentctl --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $word == -* ]]; then
        choices=$(agentctl "$command" --help 2>/dev/null | grep -oE '^  (-. \[ |-., | *)--[a-z-]+' | grep -oE -- '--[a-z-]+')
    elif agentctl "$command" --help 2>/dev/null | grep -q '^Usage:.* JOB'; then
        choices=$(agentctl jobs 2>/dev/null | awk '/^[0-9]/ { print $1 }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _agentctl agentctl
