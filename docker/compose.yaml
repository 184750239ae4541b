# A Dask scheduler and workers on one machine. DATA is the folder with the inputs, and takes the outputs.
#   export DATA=$PWD OWNER=$(id -u):$(id -g)
#   docker compose -f docker/compose.yaml run --rm driver \
#       produce ild --input 'sim/*.root' --folder reco --scheduler tcp://scheduler:8786
x-makaira: &makaira
  image: makaira
  pull_policy: never
  user: ${OWNER:?set OWNER to your uid:gid}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  volumes: ["${DATA:?set DATA to the folder with your files}:/data"]

services:
  scheduler:
    <<: *makaira
    entrypoint: [dask, scheduler, --no-dashboard]
  worker:
    <<: *makaira
    entrypoint: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --no-dashboard]
    depends_on: [scheduler]
    deploy:
      replicas: ${WORKERS:-2}
  driver:
    <<: *makaira
    profiles: [driver]
    depends_on: [worker]

# Whoever reaches a scheduler can run code on its workers, so no port is published and there is no route out.
networks:
  default:
    internal: true
