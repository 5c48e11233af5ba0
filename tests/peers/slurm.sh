#!/usr/bin/env bash
# A private Slurm of one node with two CPUs, tuned for latency, in a network namespace of its own.
# Usage: slurm.sh DIRECTORY. It prints "ready", and runs until TERM.
# Reach it with: SLURM_CONF=DIRECTORY/slurm.conf nsenter -n -u -t PID sinfo
set -euo pipefail
[[ ${2:-} == inside ]] || exec unshare --net --uts "$0" "$1" inside
directory=$1
export SLURM_CONF=$directory/slurm.conf PATH=$PATH:/usr/sbin:/sbin

hostname n1
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # with only 127.0.0.1, Slurm resolves nothing
mkdir -p "$directory"/{controller,node}
cat >"$SLURM_CONF" <<SETTINGS
ClusterName=peer
SlurmctldHost=n1(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
StateSaveLocation=$directory/controller
SlurmdSpoolDir=$directory/node
SlurmctldPidFile=$directory/controller.pid
SlurmdPidFile=$directory/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
PriorityType=priority/multifactor
PriorityWeightAge=1000
PriorityWeightFairshare=1000
PriorityWeightQOS=1000
Licenses=spectre:200
NodeName=n1 NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=n1 Default=YES
PartitionName=long Nodes=n1 MaxTime=2-0
SETTINGS

slurmctld -D -c &>"$directory/controller.log" &
controller=$!
slurmd -D &>"$directory/node.log" &
node=$!
# A slurmstepd that loses its controller waits for it for ever.
finish() {
    timeout 20 sh -c 'scancel -u root && while squeue -h | grep -q .; do sleep 0.1; done' || true
    kill "$controller" "$node"
    wait
}
trap finish EXIT
until [[ $(sinfo -ho %t -p main 2>/dev/null) == idle ]]; do
    kill -0 "$controller" "$node"
    sleep 0.1
done
echo ready
wait
