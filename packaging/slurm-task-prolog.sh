#!/bin/sh
# An optional TaskProlog for Slurm. It starts each task with its thread variables set to its CPUs, unless the
# user has set them. In slurm.conf: TaskProlog=/usr/share/jobwarden/slurm-task-prolog.sh
#
# OPENBLAS_NUM_THREADS and MKL_NUM_THREADS stay unset: they would override a script's own OMP_NUM_THREADS.
cpus=${SLURM_CPUS_PER_TASK:-1}
preset=
for name in OMP_NUM_THREADS GOMAXPROCS JULIA_NUM_THREADS NUMBA_NUM_THREADS POLARS_MAX_THREADS \
    RAYON_NUM_THREADS TF_NUM_INTRAOP_THREADS; do
    # A step inherits what this script gave the batch script. That is not the user's choice.
    value=$(printenv "$name") && case " $JOBWARDEN_PRESETS " in
    *" $name=$value "*) ;;
    *) continue ;;
    esac
    echo "export $name=$cpus"
    preset="$preset $name=$cpus"
done
echo "export JOBWARDEN_PRESETS=$preset"
