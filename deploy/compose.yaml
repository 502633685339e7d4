# Put POSTGRES_PASSWORD, MINIO_ROOT_USER, MINIO_ROOT_PASSWORD and PREFECT_AUTH (user:password) in deploy/.env.
name: roca

x-roca: &roca
  image: roca:cpu
  # Only prefect-server builds it, since builds of one tag race.
  pull_policy: never
  restart: unless-stopped
  environment: &storage
    AWS_ACCESS_KEY_ID: ${MINIO_ROOT_USER:?set it in deploy/.env}
    AWS_SECRET_ACCESS_KEY: ${MINIO_ROOT_PASSWORD:?set it in deploy/.env}
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_EC2_METADATA_DISABLED: "true"

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -U, prefect], interval: 5s, retries: 20}

  minio:
    # A maintained fork of MinIO, with the same settings and the same format on disk.
    image: pgsty/silo:RELEASE.2026-09-16T00-00-00Z
    restart: unless-stopped
    entrypoint: [sh, -c, "mkdir -p /data/roca && exec silo server /data --console-address :9001"]
    environment:
      MINIO_ROOT_USER: ${MINIO_ROOT_USER:?set it in deploy/.env}
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?set it in deploy/.env}
      MINIO_UPDATE: "off"
    volumes: ["minio:/data"]
    ports: ["127.0.0.1:9000:9000", "127.0.0.1:9001:9001"]

  prefect-server:
    <<: *roca
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    pull_policy: build
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect@postgres/prefect
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_AUTH:?set it in deploy/.env}
      # Runs and their logs go after 30 days. The store keeps every version.
      PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED: events,flow_runs
      PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD: "2592000"
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/roca/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40

  prefect-worker:
    <<: *roca
    command:
      - sh
      - -c
      - >-
        prefect work-pool create roca --type process --overwrite
        && prefect --no-prompt deploy --all --prefect-file /opt/roca/deploy/prefect.yaml
        && exec prefect worker start --pool roca
    environment:
      <<: *storage
      PREFECT_API_URL: http://prefect-server:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_AUTH:?set it in deploy/.env}
      ROCA_CATALOG: /etc/roca/roca.yaml
    volumes: ["./roca.yaml:/etc/roca/roca.yaml:ro"]
    depends_on:
      prefect-server: {condition: service_healthy}

  dask-scheduler:
    <<: *roca
    command: [dask, scheduler, --no-dashboard]
    environment: {}

  dask-worker:
    <<: *roca
    command: [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --memory-limit, 4GiB, --no-dashboard]
    deploy: {replicas: 2}

  dask-gpu-worker:
    <<: *roca
    profiles: [gpu]
    image: roca:cuda
    build: {context: .., dockerfile: deploy/Dockerfile, target: cuda}
    pull_policy: build
    command:
      [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --memory-limit, 16GiB, --resources, GPU=1, --no-dashboard]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  postgres:
  minio:
