#!/bin/busybox sh
# The guest's first process. It lays a writable overlay on the host's read-only root, mounts cgroups as
# $jw_cgroup says, and runs the script $jw_script there. With $jw_root, that directory of the
# host is the root, and its systemd runs the script. All come from the kernel's command line.
# shellcheck shell=dash
set -e
/bin/busybox --install -s /bin
for module in /modules/*.ko; do insmod "$module"; done

mkdir /host /scratch /new
mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 host /host
mount -t tmpfs scratch /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o "lowerdir=/host${jw_root:-},upperdir=/scratch/upper,workdir=/scratch/work" root /new
ip link set lo up
hostname guest
if [ -n "${jw_root:-}" ]; then
    mkdir /new/host
    mount -o bind /host /new/host
    echo guest >/new/etc/hostname
    printf '[Unit]\nRequires=multi-user.target\nAfter=multi-user.target\n[Service]\nExecStart=/bin/bash "/host%s"\n' \
        "${jw_script:?}" >/new/etc/systemd/system/test.service
    exec switch_root /new /sbin/init --unit=test.service
fi
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t devtmpfs dev /new/dev
mkdir -p /new/dev/shm /new/dev/pts
mount -t tmpfs shm /new/dev/shm
mount -t devpts pts /new/dev/pts
mount -t tmpfs -o mode=755 run /new/run
ln -s /proc/self/fd /new/dev/fd

cgroups=/new/sys/fs/cgroup
if [ "${jw_cgroup:?}" = v2 ]; then
    mount -t cgroup2 cgroup2 $cgroups
else
    mount -t tmpfs -o mode=755 cgroups $cgroups
    for controllers in cpu,cpuacct cpuset memory freezer hugetlb pids devices; do
        mkdir "$cgroups/$controllers"
        mount -t cgroup -o "$controllers" cgroup "$cgroups/$controllers"
    done
    mkdir $cgroups/systemd
    mount -t cgroup -o none,name=systemd cgroup $cgroups/systemd
    ln -s cpu,cpuacct $cgroups/cpu
    ln -s cpu,cpuacct $cgroups/cpuacct
fi
exec switch_root /new /bin/bash "${jw_script:?}"
