# A scheduled sweep on one machine: Prefect, a Dask scheduler, workers and S3.
#   export AWS_ACCESS_KEY_ID=... AWS_SECRET_ACCESS_KEY=...    # of your choice
#   docker compose -f deploy/compose.yaml up
#   aws --endpoint-url http://127.0.0.1:8333 s3 cp corpus.jsonl.gz s3://narrows/
# Prefect and S3 are published on loopback. Dask has no authentication, and is not published.
name: narrows

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a key for the S3 server}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a secret for the S3 server}

x-narrows: &narrows
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  environment:
    <<: *credentials
    AWS_ENDPOINT_URL: http://s3:8333
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    command: server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    restart: unless-stopped
    environment: *credentials
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]

  bucket:
    <<: *narrows
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('narrows', exist_ok=True)"]
    restart: on-failure
    depends_on: [s3]

  prefect:
    <<: *narrows
    command: prefect server start --host 0.0.0.0
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/narrows/.prefect"]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 10s
      start_period: 2m

  scheduler:
    <<: *narrows
    command: dask scheduler --no-dashboard --dashboard-address 127.0.0.1:0

  worker:
    <<: *narrows
    command: dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit 2GB --no-dashboard --dashboard-address 127.0.0.1:0
    deploy: {replicas: 2}
    depends_on: [scheduler]

  serve:
    <<: *narrows
    command: narrows serve /config/sweep.toml --cron "0 2 * * *" --scheduler tcp://scheduler:8786
    volumes: ["./sweep.toml:/config/sweep.toml:ro"]
    depends_on:
      prefect: {condition: service_healthy}
      scheduler: {condition: service_started}

volumes:
  s3:
  prefect:
