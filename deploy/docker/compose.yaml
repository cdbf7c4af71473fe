# Brama on PostgreSQL, with traces in Jaeger at http://127.0.0.1:16686. See docs/deployment.md.
name: brama

services:
  brama:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    environment:
      DATABASE_URL: postgres://brama:${POSTGRES_PASSWORD:?set it in .env}@postgres/brama
      BRAMA_MASTER_KEY: ${BRAMA_MASTER_KEY:?set it in .env}
      BRAMA_ADMIN_TOKEN: ${BRAMA_ADMIN_TOKEN:?set it in .env}
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./fleet.toml:/etc/brama/brama.toml:ro
      - state:/var/lib/brama
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 680s
    restart: unless-stopped
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: brama
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, brama]
      interval: 2s
      retries: 30
    restart: unless-stopped

  collector:
    image: otel/opentelemetry-collector:0.135.0
    volumes: ["./collector.yaml:/etc/otelcol/config.yaml:ro"]
    ports: ["127.0.0.1:8889:8889"]
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    ports: ["127.0.0.1:16686:16686"]
    restart: unless-stopped

volumes:
  state:
  database:
