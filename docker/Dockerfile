# From the top of the checkout:  docker build -f docker/Dockerfile -t makaira .
# BASE is any image with python3 (3.15) and its venv module.
ARG BASE=docker.io/library/python:3.15-slim-bookworm

FROM ${BASE} AS build
RUN python3 -m venv /opt/makaira
ENV PATH=/opt/makaira/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY docker/requirements.txt /src/docker/
RUN pip install --no-compile --no-deps --only-binary :all: -r /src/docker/requirements.txt
COPY pyproject.toml README.md LICENSE /src/
COPY pipeline /src/pipeline
COPY processors /src/processors
COPY steering /src/steering
# Bytecode is checked by hash, since a layer may round the files' times, and every job would then compile it anew.
RUN pip install --no-compile --no-deps /src && pip check && \
    python -m compileall -qf -j0 --invalidation-mode checked-hash -x /tests/ /opt/makaira/lib

# Kernels are compiled for this CPU, not the build machine's. "generic" runs on every node.
ARG KERNEL_CPU=generic
COPY docker/warm.py tests/data/ddsim_small.edm4hep.root /warm/
RUN cd /warm && MAKAIRA_CACHE=/opt/makaira/kernels NUMBA_CPU_NAME=${KERNEL_CPU} NUMBA_CPU_FEATURES= \
    python warm.py ddsim_small.edm4hep.root && chmod -R a+rX /opt/makaira

FROM ${BASE}
ARG KERNEL_CPU=generic
# A slim base may come without the standard library's bytecode.
RUN python3 -m compileall -qf -j0 --invalidation-mode checked-hash -x '/(tests?|site-packages)/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=build /opt/makaira /opt/makaira
# The last two keep a user's own Python packages out, where Apptainer brings in the home and the environment.
ENV PATH=/opt/makaira/bin:$PATH \
    MAKAIRA_PREBUILT=/opt/makaira/kernels \
    NUMBA_CPU_NAME=${KERNEL_CPU} \
    NUMBA_CPU_FEATURES="" \
    OPENBLAS_NUM_THREADS=1 \
    PYTHONUTF8=1 \
    PYTHONNOUSERSITE=1 \
    PYTHONPATH=""
USER 65534:65534
WORKDIR /data
ENTRYPOINT ["makaira"]
CMD ["--help"]
