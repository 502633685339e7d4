# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu  -t roca:cpu  .
#   docker build -f deploy/Dockerfile --target cuda -t roca:cuda .
FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 PYTHONSAFEPATH=1 \
    DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false HF_HUB_DISABLE_TELEMETRY=1
RUN useradd --create-home --uid 10001 roca
COPY . /opt/roca
RUN pip install --constraint /opt/roca/constraints.txt "/opt/roca[s3,delta,iceberg,sql,contracts]"
WORKDIR /home/roca

# PyPI's torch brings its own CUDA libraries. The host supplies the driver.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN pip install --constraint /opt/roca/constraints.txt "/opt/roca[embeddings]"
USER 10001
CMD ["roca", "--help"]

FROM base AS cpu
RUN pip install --constraint /opt/roca/constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch \
    && pip install --constraint /opt/roca/constraints.txt "/opt/roca[embeddings]"
USER 10001
CMD ["roca", "--help"]
