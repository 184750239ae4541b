# makaira produce ild --input files.txt --folder reco --cluster docker/slurm.yaml --jobs 100
# The other keys are those of dask_jobqueue.SLURMCluster, such as queue, account and interface.
type: slurm
cores: 1
memory: 2GB
walltime: "04:00:00"
# For workers in the image, built from the same checkout as the driver:
# python: apptainer exec /shared/makaira.sif python
