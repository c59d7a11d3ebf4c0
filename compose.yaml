# Two gateways on one PostgreSQL database. See docs/deploying.md.
x-gateway: &gateway
  build: .
  command: [serve, --host, 0.0.0.0, --config, /etc/dragoman.yaml, --drain-seconds, "290"]
  stop_grace_period: 5m
  restart: unless-stopped
  configs:
    - { source: settings, target: /etc/dragoman.yaml }
  environment:
    DATABASE_URL: postgres://dragoman:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to letters and digits}@postgres/dragoman
    DRAGOMAN_ADMIN_KEY: ${DRAGOMAN_ADMIN_KEY:?Set DRAGOMAN_ADMIN_KEY to a long random text}
    OPENAI_API_KEY:
    ANTHROPIC_API_KEY:
    GEMINI_API_KEY:
  depends_on:
    postgres: { condition: service_healthy }

services:
  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:4141:4141"]
  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:4142:4141"]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: dragoman
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dragoman]
      interval: 2s
      retries: 30

configs:
  settings:
    content: |
      database: $${DATABASE_URL}

volumes:
  database:
