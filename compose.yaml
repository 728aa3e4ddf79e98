# A whole cluster on one host: see docs/cluster.md.

x-cairn: &cairn
  build: .
  init: true
  restart: unless-stopped
  environment:
    CAIRN_DATABASE: host=postgres user=cairn dbname=cairn password=${POSTGRES_PASSWORD:?set it to a secret of letters and digits}
    CAIRN_TEMPORAL: http://temporal:7233
    # Passed on where they are set.
    CAIRN_TOKEN:
    CAIRN_MODEL:
    CAIRN_MODEL_URL:
    CAIRN_MODEL_KEY:
    CAIRN_EMBEDDER:
  volumes:
    - data:/var/lib/cairn
    - models:/home/cairn/.cache
  depends_on:
    postgres:
      condition: service_healthy
    temporal:
      condition: service_healthy

services:
  server:
    <<: *cairn
    command: serve
    ports:
      - 127.0.0.1:7878:7878

  worker:
    <<: *cairn
    command: worker
    deploy:
      replicas: 3

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    command: -c max_connections=200
    environment:
      POSTGRES_USER: cairn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - records:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username cairn
      interval: 2s
      retries: 30

  # Temporal's development server, which is one process with a file for its data.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command: server start-dev --headless --ip 0.0.0.0 --db-filename /home/temporal/queue.db
    volumes:
      - queue:/home/temporal
    healthcheck:
      test: temporal operator namespace describe --namespace default
      interval: 2s
      retries: 30

volumes:
  data:
  models:
  queue:
  records:
