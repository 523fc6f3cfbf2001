# One server with its PostgreSQL. The three secrets go in deploy/.env: see docs/guides/deploy.md.
name: kubeplan

services:
  kubeplan:
    image: ${KUBEPLAN_IMAGE:-kubeplan:local}
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      DATABASE_URL: postgres://kubeplan:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/kubeplan
      KUBEPLAN_ADMIN_TOKEN: ${KUBEPLAN_ADMIN_TOKEN:?make one with openssl rand -hex 32}
      KUBEPLAN_SECRET_KEY: ${KUBEPLAN_SECRET_KEY:?make one with openssl rand -hex 32}
      KUBEPLAN_PUBLIC_URL: ${KUBEPLAN_PUBLIC_URL:-http://127.0.0.1:8080}
    # Any other KUBEPLAN_ setting.
    env_file:
      - path: .env
        required: false
    ports:
      - ${PUBLISH:-127.0.0.1:8080}:8080
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 1536m
    stop_grace_period: 45s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: kubeplan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the temporary server of the first start does not offer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=kubeplan]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
