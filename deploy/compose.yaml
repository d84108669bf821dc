# Everything but the proxy. Settings come from a file .env beside this one: see docs/deployment.md.
name: flaskeval

x-flaskeval: &flaskeval
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    DATABASE_URL: postgres://flaskeval:${POSTGRES_PASSWORD:?set it in .env, in letters and digits}@postgres/flaskeval
    CELERY_BROKER_URL: redis://redis:6379/0
  volumes:
    - home:/var/lib/flaskeval
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  web:
    <<: *flaskeval
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health/')"]
      interval: 30s

  worker:
    <<: *flaskeval
    command: [worker]

  migrate:
    <<: *flaskeval
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: flaskeval
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that makes a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=flaskeval]
      interval: 5s

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
  home:
