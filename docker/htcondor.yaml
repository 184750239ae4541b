# makaira produce ild --input files.txt --folder reco --cluster docker/htcondor.yaml --jobs 100
# The other keys are those of dask_jobqueue.HTCondorCluster, such as job_extra_directives.
type: htcondor
cores: 1
memory: 2GB
disk: 1GB
# For workers in the image, built from the same checkout as the driver:
# python: apptainer exec /shared/makaira.sif python
