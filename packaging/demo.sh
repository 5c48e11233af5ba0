#!/usr/bin/env bash
# Three jobs under a private daemon, each with its explanation. Usage: demo.sh BIN_DIRECTORY
set -euo pipefail
PATH=$(readlink -f "$1"):$PATH
workloads=$(readlink -f "$(dirname "$0")/../tests/workloads")
scratch=$(mktemp -d)
export JOBWARDEN_SOCKET=$scratch/agent.sock
jobs=()

# Jobs outlive the daemon, so they go first.
clean_up() {
    if ((${#jobs[@]})); then
        { agentctl cancel "${jobs[@]}" && agentctl wait "${jobs[@]}"; } &>/dev/null || true
    fi
    [[ -z ${daemon:-} ]] || { kill "$daemon" 2>/dev/null && wait "$daemon"; } || true
    rm -rf "$scratch"
}
trap clean_up EXIT
cd "$scratch"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

# run_job TITLE SCRIPT [OPTION...]
run_job() {
    printf '\n\n== %s ==\n' "$1"
    show cat "$2"
    printf '\n$ agentctl submit %s\n' "${*:3} $2"
    jobs+=("$(agentctl submit --parsable "${@:3}" "$2")")
    agentctl wait "${jobs[-1]}" >/dev/null
    [[ ! -s slurm-${jobs[-1]}.out ]] || show cat "slurm-${jobs[-1]}.out"
    show agentctl why-killed "${jobs[-1]}"
}

cat >settings.toml <<SETTINGS
[agent]
socket = "$JOBWARDEN_SOCKET"
state_dir = "$scratch/state"
listen = "off"
interval = "500ms"

[scheduler]
enabled = true

[policy.threads]  # minutes by default; seconds here
action = "kill"
warn_after = "4s"
throttle_after = "8s"
kill_after = "12s"
SETTINGS

c++ -O1 -fopenmp "$workloads/openmp.cpp" -o solver
cat >polite.sh <<'JOB'
#!/bin/sh
./solver 4
JOB
cat >greedy.sh <<'JOB'
#!/bin/sh
export OMP_NUM_THREADS=16
./solver 120
JOB
cat >hungry.sh <<'JOB'
#!/bin/sh
for _ in $(seq 60); do head -c 20M /dev/zero || exit; sleep 0.3; done | tail >/dev/null
JOB

# In a session of its own, so that Ctrl-C reaches only this script.
setsid jobwarden --config settings.toml 2>daemon.log &
daemon=$!
until agentctl status &>/dev/null; do
    kill -0 "$daemon" 2>/dev/null || { cat daemon.log >&2; exit 1; }
    sleep 0.1
done

show agentctl status
run_job "A job that keeps to its CPU" polite.sh -c 1 --mem 200M -t 5
run_job "A job that starts 16 threads on it" greedy.sh -c 1 --mem 200M -t 5
run_job "A job that outgrows its memory" hungry.sh -c 1 --mem 200M -t 5
show agentctl jobs --all
