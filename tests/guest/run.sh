#!/usr/bin/env bash
# Runs a command as root in a guest of 2 sockets, 2 cores each and 2 threads a core, and exits with its status.
# Usage: run.sh WORK_DIRECTORY KERNEL_SERIES v1|v2 COMMAND...
# With JOBWARDEN_GUEST_ROOT, the guest boots the systemd of that directory, and has the host's files under /host.
set -euo pipefail
work=$(readlink -m "$1")
series=$2
cgroup=$3
shift 3
deadline_s=1700

if [[ $(uname -m) != x86_64 ]] || ! command -v qemu-system-x86_64 >/dev/null; then
    echo "SKIPPED: the guest needs an x86-64 host with qemu-system-x86_64"
    [[ -z ${CI:-} ]] || exit 1
    exit 77
fi
mkdir -p "$work"
flock "$work/lock" "$(dirname "$0")/kernel.sh" "$series" "$work/$series"

# A file that is not in the guest's memory, for tests of the file cache.
truncate -s 256M "$work/big-file"

run=$work/$series/$cgroup-$(cksum <<<"$*" | cut -d " " -f 1)
mkdir -p "$run"
{
    echo "export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root CI=true JOBWARDEN_TEST_GUEST=$cgroup"
    printf 'export JOBWARDEN_TEST_BIG_FILE=%q\n' "$work/big-file"
    printf '%q ' "$@"
    # The first process must reap orphans, and bash does while it waits.
    echo '>/dev/ttyS1 2>&1 </dev/null &'
    echo 'wait $!; echo "guest exit status $?" >/dev/ttyS1; busybox poweroff -f || poweroff -ff'
} >"$run/script"

# One emulator thread: with several, QEMU before 8.1 can race with the kernel patching its own code.
timeout --foreground "$deadline_s" qemu-system-x86_64 \
    -accel tcg,thread=single -cpu Nehalem -smp 8,sockets=2,cores=2,threads=2 -m 1G \
    -object memory-backend-ram,id=m0,size=512M -numa node,memdev=m0,cpus=0-3 \
    -object memory-backend-ram,id=m1,size=512M -numa node,memdev=m1,cpus=4-7 \
    -nodefaults -nic none -display none -no-reboot -serial "file:$run/console.log" -serial stdio \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -kernel "$work/$series/vmlinuz" -initrd "$work/$series/initramfs" \
    -append "console=ttyS0 loglevel=4 panic=-1 mitigations=off systemd.getty_auto=no jw_root=\"${JOBWARDEN_GUEST_ROOT:-}\" jw_cgroup=$cgroup jw_script=\"$run/script\"" \
    </dev/null | sed -u 's/\r$//' | tee "$run/output.log" || true

status=$(sed -n 's/^guest exit status //p' "$run/output.log")
[[ $status == 0 ]] && exit 0
echo "--- exit status: ${status:-none, so the guest crashed or passed its deadline}. The end of $run/console.log:"
tail -n 60 "$run/console.log"
exit 1
