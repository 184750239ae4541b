#!/bin/bash
# A production as a plain array job. Submit it again until `makaira status FOLDER` succeeds.
#   sbatch --array=0-99 docker/slurm-array.sh ild --input files.txt --folder reco
# Always submit the whole array: shards that are done end within seconds.
#SBATCH --job-name=makaira
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
#SBATCH --time=4:00:00
#SBATCH --output=makaira-%A-%a.log

# Set MAKAIRA=makaira to use an installation in place of the image.
read -ra makaira <<<"${MAKAIRA:-apptainer run --cleanenv makaira.sif}"
shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))/$((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1))
exec "${makaira[@]}" produce "$@" --shard "$shard" --jobs "${SLURM_CPUS_PER_TASK:-1}"
