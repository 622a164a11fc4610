#!/usr/bin/env bash
# A sweep on a Ray cluster that lives for one Slurm job. With carleman's environment active:
#
#   sbatch scripts/recipes/slurm.sbatch suite=paper out=results/paper tracking.enabled=false
#
# Give `out`, so that a job that ran out of time is finished by submitting it again. SQLite is not
# safe on a network disk: give a server's tracking.uri, or upload the folder later.
#
#SBATCH --job-name=carleman
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=08:00:00
#SBATCH --signal=B:TERM@120
set -euo pipefail

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
RAY_AUTH_TOKEN="$(python -c 'import secrets; print(secrets.token_hex(32))')"
export RAY_AUTH_TOKEN
export RAY_TMPDIR="/tmp/ray-$SLURM_JOB_ID"

# This script runs on the first node, which becomes the head. Slurm ends the steps with the job.
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000))
head="${nodes[0]}:$port"
step=(srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK")

# One CPU of the head is left to the driver and its uploader.
"${step[@]}" --nodelist="${nodes[0]}" ray start --block --head --port="$port" \
  --include-dashboard=false --num-cpus=$((SLURM_CPUS_PER_TASK - 1)) &
for _ in {1..60}; do
  ray health-check --address="$head" >/dev/null 2>&1 && break
  sleep 2
done
for node in "${nodes[@]:1}"; do
  "${step[@]}" --nodelist="$node" ray start --block --address="$head" \
    --num-cpus="$SLURM_CPUS_PER_TASK" &
done

# `exec` lets Slurm's warning reach the driver, which then stores what it has and exits 130.
exec carleman sweep cluster=existing cluster.address="$head" cluster.wait=300 "$@"
