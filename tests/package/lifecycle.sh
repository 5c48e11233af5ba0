#!/usr/bin/env bash
# In the guest, under systemd on a clean Debian: a package's whole life. Usage: lifecycle.sh DEB_DIRECTORY
set -euo pipefail
debs=$1
settings=/etc/jobwarden/jobwarden.toml
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; agentctl jobs --all; journalctl -n 60 -u "jobwarden*" --no-pager' ERR

step() { echo "== $*"; }
as_ann() { setpriv --reuid ann --regid ann --init-groups env -C /home/ann HOME=/home/ann "$@"; }
has() { grep -qF -- "$1" <<<"$2" || { echo "expected \"$1\" in: $2"; return 1; }; }
refused() { if "$@"; then return 1; fi; }
await() {
    for _ in {1..300}; do
        "$@" && return
        sleep 1
    done
    return 1
}

useradd --create-home --uid 2001 ann

step "a login node has agentctl without the daemon"
dpkg -i "$debs"/old/jobwarden-client_*.deb
has "no daemon answers" "$(agentctl status 2>&1)"
refused command -v jobwarden

step "a fresh install only observes"
dpkg -i "$debs"/old/jobwarden_*.deb "$debs"/old/jobwarden-monitoring_*.deb
systemctl is-active jobwarden jobwarden-jobs
systemctl is-enabled jobwarden
has "only observes" "$(agentctl doctor)"
has "scheduler.enabled is false" "$(as_ann agentctl submit --wrap true 2>&1)"

step "a profile"
sed 's/^action = "throttle"/action = "kill"\nwarn_after = "4s"\nthrottle_after = "8s"\nkill_after = "12s"/' \
    /usr/share/jobwarden/profiles/standalone.toml >$settings
systemctl reload jobwarden
await as_ann agentctl submit --wrap true
agentctl doctor
refused grep -E '"state": "(degraded|failed)"' <(agentctl doctor --json)

step "an offender is warned, throttled, killed and explained"
# shellcheck disable=SC2016
greedy=$(as_ann agentctl submit --parsable -c 1 --mem 100M --wrap 'for _ in $(seq 16); do yes >/dev/null & done; wait')
agentctl wait "$greedy"
as_ann agentctl why-killed "$greedy"
has '"reason": "thread_oversubscription"' "$(as_ann agentctl why-killed "$greedy" --json)"
await grep -q "^jobwarden: Throttled" "/home/ann/slurm-$greedy.out"

step "an OOM kill ends one job, and not the unit"
steady=$(as_ann agentctl submit --parsable --wrap 'echo started >>runs; grep -E "Seccomp:|CapBnd|NoNewPrivs" /proc/self/status
    grep " /usr " /proc/self/mounts; cat /proc/self/cgroup /proc/self/oom_score_adj; nice
    until [ -e go ]; do sleep 1; done; exit 3')
hungry=$(as_ann agentctl submit --parsable --mem 20M --wrap 'tail /dev/zero')
agentctl wait "$hungry"
has '"reason": "memory_limit"' "$(agentctl why-killed "$hungry" --json)"

step "jobs are outside the daemon's sandbox"
daemon=$(systemctl show --value -p MainPID jobwarden)
has $'Seccomp:\t2' "$(cat "/proc/$daemon/status")"
inside=$(cat "/home/ann/slurm-$steady.out")
for expected in $'Seccomp:\t0' $'NoNewPrivs:\t0' "$(grep CapBnd /proc/1/status)" /jobwarden-jobs.service/; do
    has "$expected" "$inside"
done
refused grep -E ' /usr |^-' <<<"$inside"

step "the launcher is root's alone, and comes back if it dies"
refused as_ann ls /run/jobwarden-jobs
has $'NoNewPrivs:\t0' "$(cat "/proc/$daemon/status")"
launcher=$(systemctl show --value -p MainPID jobwarden-jobs)
kill -KILL "$(xargs <"/proc/$launcher/task/$launcher/children")"
has /usr/libexec/jobwarden/fronts/srun "$(as_ann agentctl run sh -c 'command -v srun')"

step "a restart, a crash and an upgrade lose no job"
waiting=$(as_ann agentctl submit --parsable -c 8 --wrap 'echo waited >>runs')
systemctl restart jobwarden
refused systemctl restart jobwarden-jobs
systemctl kill --signal KILL jobwarden
await agentctl status
daemon=$(systemctl show --value -p MainPID jobwarden)
cp $settings /tmp/chosen.toml
dpkg -i "$debs"/new/*.deb
[[ $(systemctl show --value -p MainPID jobwarden) != "$daemon" ]]
cmp $settings /tmp/chosen.toml
touch /home/ann/go
agentctl wait "$steady" "$waiting"
has '"exit_code": 3' "$(agentctl why-killed "$steady" --json)"
[[ $(cat /home/ann/runs) == $'started\nwaited' ]]

step "a purge leaves nothing"
dpkg --purge jobwarden jobwarden-client jobwarden-monitoring
await refused systemctl is-active jobwarden jobwarden-jobs
refused grep . <(find /etc /run /sys/fs/cgroup /usr /var/lib -xdev -name '*jobwarden*' -not -path '/run/systemd/*')
echo "the package's life cycle has passed"
