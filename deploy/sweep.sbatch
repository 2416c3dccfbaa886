#!/bin/bash
# A sweep as a job array, with no Dask scheduler. With narrows on PATH:
#   ready=$(sbatch --parsable sweep.sbatch sweep.toml --prepare-only)
#   shards=$(sbatch --parsable --dependency=afterok:$ready --array=1-20 sweep.sbatch sweep.toml)
#   sbatch --dependency=afterany:$shards sweep.sbatch sweep.toml
# The last job fits whatever a shard left undone, recombines and writes the report.
# To repeat some shards: SHARDS=20 sbatch --array=3,7 sweep.sbatch sweep.toml
#SBATCH --job-name=narrows
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
#SBATCH --time=04:00:00
#SBATCH --requeue

exec narrows run --config "$@" --cluster none \
    --threads "$SLURM_CPUS_PER_TASK" --memory-limit "${SLURM_MEM_PER_NODE}MiB" \
    ${SLURM_ARRAY_TASK_ID:+--shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}"}
