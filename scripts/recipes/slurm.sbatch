#!/usr/bin/env bash
# A sweep on a Ray cluster that lives for one Slurm job. With carleman's environment active:
#
#   sbatch scripts/recipes/slurm.sbatch suite=paper out=results/paper tracking.enabled=false
#
# Give `out`, so that a job that ran out of time is finished by submitting it again. SQLite is not
# safe on a network disk: give a server's tracking.uri, or run `carleman upload OUT` afterwards.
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
RAY_TMPDIR="$(mktemp -d /tmp/ray-XXXXXX)"  # short, since it holds sockets
export RAY_AUTH_TOKEN RAY_TMPDIR

# This script runs on the first node, which becomes the head.
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
step=(srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK")
start=(python -P -m harness.sweep.clusters.node)  # `ray start`, on any ports that are free

# One CPU of the head is left to the driver and its uploader, if it has more than one.
"${step[@]}" --nodelist="${nodes[0]}" "${start[@]}" --head \
  --num-cpus=$((SLURM_CPUS_PER_TASK > 1 ? SLURM_CPUS_PER_TASK - 1 : 1)) &
until [ -s "$RAY_TMPDIR/ray/ray_current_cluster" ]; do
  if ! kill -0 $! 2>/dev/null || ((SECONDS > 300)); then
    echo "Ray's head did not start; its logs are in $RAY_TMPDIR on ${nodes[0]}." >&2
    exit 1
  fi
  sleep 1
done
head="$(cat "$RAY_TMPDIR/ray/ray_current_cluster")"
for node in "${nodes[@]:1}"; do
  "${step[@]}" --nodelist="$node" "${start[@]}" --address="$head" \
    --num-cpus="$SLURM_CPUS_PER_TASK" &
done

# Slurm's warning goes on to the driver, which then stores what it has and exits 130.
carleman sweep cluster=existing cluster.address="$head" cluster.wait=300 "$@" &
driver=$! code=0
trap 'kill -TERM "$driver"' TERM
while kill -0 "$driver" 2>/dev/null; do wait "$driver" || true; done
wait "$driver" || code=$?

# End the nodes, which Slurm would otherwise kill with an error.
trap - TERM
for _ in {1..20}; do
  [ -n "$(jobs -pr)" ] || break
  scancel --quiet --signal=USR1 "$SLURM_JOB_ID" || true
  sleep 0.5
done
exit "$code"
