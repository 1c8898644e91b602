# cp .env.example .env, and fill it in. Then:
#   docker compose up --detach --scale worker=3    Redis, workers, the API and Flower
#   COMPOSE_PROFILES=mail in .env                  adds the reader of the support mailbox
#   docker compose up demo                         the demo, which needs no shop and no API key
name: makegood

x-service: &service
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-redis: &redis
  <<: *service
  image: redis:8-alpine
  user: redis
  command:
    - redis-server
    - /etc/redis.conf
    - --requirepass
    - ${REDIS_PASSWORD:?copy .env.example to .env and set it}
  environment:
    REDISCLI_AUTH: ${REDIS_PASSWORD:-}
  healthcheck:
    # Without -e, a refusal would count as healthy.
    test: [CMD, redis-cli, -e, ping]
    interval: 5s
    timeout: 3s
    start_period: 5m

x-worker: &worker
  <<: *service
  build: .
  command: [makegood, worker]
  # A stopping worker finishes its model call, which may take 60 s, and then hands the job back.
  stop_grace_period: ${WORKER_STOP_GRACE:-2m}
  healthcheck:
    test: [CMD, makegood, worker, --ping]
    interval: 30s
    timeout: 20s
    start_period: 1m

x-flower: &flower
  <<: *service
  build: .
  command: [makegood, flower, --address=0.0.0.0, --port=5555]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - from urllib.request import *; build_opener(ProxyHandler({})).open("http://127.0.0.1:5555/healthcheck")
    interval: 10s
    timeout: 5s
    start_period: 1m

x-store: &store
  MAKEGOOD_REDIS_URL: redis://:${REDIS_PASSWORD:-}@redis:6379/0
  MAKEGOOD_KEY_PREFIX:

# Passed on if set. A file must be named as the container sees it: the config folder is /etc/makegood.
x-network: &network
  ALL_PROXY:
  HTTP_PROXY:
  HTTPS_PROXY:
  NO_PROXY:
  all_proxy:
  http_proxy:
  https_proxy:
  no_proxy:
  AWS_CA_BUNDLE:
  REQUESTS_CA_BUNDLE:
  SSL_CERT_DIR:
  SSL_CERT_FILE:
  OTEL_EXPORTER_OTLP_CERTIFICATE:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
  OTEL_RESOURCE_ATTRIBUTES:
  OTEL_SDK_DISABLED:
  OTEL_SERVICE_NAME:
  OTEL_TRACES_EXPORTER:
  OTEL_TRACES_SAMPLER:
  OTEL_TRACES_SAMPLER_ARG:

x-mail: &mail
  MAKEGOOD_MAIL_FROM:
  MAKEGOOD_MAIL_OAUTH_CLIENT_ID:
  MAKEGOOD_MAIL_OAUTH_CLIENT_SECRET:
  MAKEGOOD_MAIL_OAUTH_REFRESH_TOKEN:
  MAKEGOOD_MAIL_OAUTH_SCOPE:
  MAKEGOOD_MAIL_OAUTH_TOKEN_URL:
  MAKEGOOD_MAIL_TIMEOUT_SECONDS:

x-demo-store: &demo-store
  MAKEGOOD_REDIS_URL: redis://:${REDIS_PASSWORD:-}@demo-redis:6379/0
  MAKEGOOD_KEY_PREFIX: makegood-demo

# The demo has its own network, Redis and keys, and gets no real shop, API key or config.
x-demo: &demo
  profiles: [demo]
  networks: [demo]
  restart: on-failure

services:
  redis:
    <<: *redis
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes:
      - ./config/redis.conf:/etc/redis.conf:ro
      - redis-data:/data

  worker:
    <<: *worker
    depends_on:
      redis: { condition: service_healthy }
    volumes: &config
      - type: bind
        source: ${MAKEGOOD_CONFIG_DIR:-./config}
        target: /etc/makegood
        read_only: true
        # A misspelt folder must be an error, not an empty one that leaves the shipped policy in force.
        bind: { create_host_path: false }
    environment:
      <<: [*store, *network, *mail]
      MAKEGOOD_CONFIG_DIR: /etc/makegood
      # Only for `makegood doctor`, which is run in a worker's container.
      MAKEGOOD_IMAP_URL:
      MAKEGOOD_MAIL_AUTHSERV:
      # Each of these is passed on if the shell or .env sets it.
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      ANTHROPIC_BEDROCK_BASE_URL:
      ANTHROPIC_FOUNDRY_API_KEY:
      ANTHROPIC_FOUNDRY_BASE_URL:
      ANTHROPIC_FOUNDRY_RESOURCE:
      ANTHROPIC_VERTEX_BASE_URL:
      ANTHROPIC_VERTEX_PROJECT_ID:
      ANTHROPIC_WORKSPACE_ID:
      AWS_ACCESS_KEY_ID:
      AWS_BEARER_TOKEN_BEDROCK:
      AWS_REGION:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      CLOUD_ML_REGION:
      GOOGLE_APPLICATION_CREDENTIALS:
      MAKEGOOD_ALERT_URLS:
      MAKEGOOD_CONSOLE_URL:
      MAKEGOOD_COST_CAP_USD:
      MAKEGOOD_DAILY_BUDGET_USD:
      MAKEGOOD_DRY_RUN:
      MAKEGOOD_JUDGE:
      MAKEGOOD_JUDGE_MODEL:
      MAKEGOOD_LEASE_SECONDS:
      MAKEGOOD_LOCALE:
      MAKEGOOD_MAIL_DAILY_LIMIT:
      MAKEGOOD_MAX_CRASHES:
      MAKEGOOD_MAX_OUTPUT_TOKENS:
      MAKEGOOD_MAX_RETRIES:
      MAKEGOOD_MAX_ROUNDS:
      MAKEGOOD_MAX_RUN_SECONDS:
      MAKEGOOD_MAX_STEPS:
      MAKEGOOD_MAX_WAIT_SECONDS:
      MAKEGOOD_MODEL:
      MAKEGOOD_MODEL_PLATFORM:
      MAKEGOOD_MODEL_TIMEOUT_SECONDS:
      MAKEGOOD_ON_CAP:
      MAKEGOOD_OVERDUE_HOURS:
      MAKEGOOD_PLUGIN_TIMEOUT_SECONDS:
      MAKEGOOD_PROVIDER:
      MAKEGOOD_RETENTION_DAYS:
      MAKEGOOD_RETRY_BASE_SECONDS:
      MAKEGOOD_RETRY_CEILING_SECONDS:
      MAKEGOOD_REVIEW:
      MAKEGOOD_REVIEW_PERCENT:
      MAKEGOOD_SHOP:
      MAKEGOOD_SHOP_IDEMPOTENT:
      MAKEGOOD_SHOP_KEY_LIFETIME_SECONDS:
      MAKEGOOD_SHOP_TIMEOUT_SECONDS:
      MAKEGOOD_SHOP_TIMEZONE:
      MAKEGOOD_SHOP_TOKEN:
      MAKEGOOD_SHOP_URL:
      MAKEGOOD_SMTP_URL:
      MAKEGOOD_STRIPE_DESTINATION_REFUNDS:
      MAKEGOOD_STRIPE_TIMEOUT_SECONDS:
      MAKEGOOD_STRIPE_URL:
      MAKEGOOD_THREAD_COST_CAP_USD:
      MAKEGOOD_THREAD_MAX_REPLIES:
      MAKEGOOD_TOKEN_CAP:
      MAKEGOOD_WEBHOOK_ATTEMPTS:
      MAKEGOOD_WEBHOOK_SECRET:
      MAKEGOOD_WEBHOOK_TIMEOUT_SECONDS:
      MAKEGOOD_WEBHOOK_URL:
      MAKEGOOD_WORDING:
      MAKEGOOD_WRITER:
      STRIPE_API_KEY:

  mail:
    <<: *service
    profiles: [mail]
    build: .
    command: [makegood, mail]
    depends_on:
      redis: { condition: service_healthy }
    environment:
      <<: [*store, *network, *mail]
      MAKEGOOD_IMAP_URL:
      MAKEGOOD_MAIL_AUTHSERV:
      MAKEGOOD_MAIL_MAX_MEGABYTES:
      MAKEGOOD_MAIL_POLL_SECONDS:
    healthcheck:
      test: [CMD, makegood, mail, --ping]
      interval: 30s
      timeout: 20s
      start_period: 1m

  api:
    <<: *service
    build: .
    command: [makegood, serve, --address=0.0.0.0, --port=8000]
    depends_on:
      redis: { condition: service_healthy }
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]
    volumes: *config
    environment:
      <<: [*store, *network, *mail]
      MAKEGOOD_CONFIG_DIR: /etc/makegood
      MAKEGOOD_API_KEYS:
      # The console fetches photos from the mailbox.
      MAKEGOOD_IMAP_URL:
      MAKEGOOD_MAIL_MAX_MEGABYTES:
      MAKEGOOD_FLOWER_URL:
      MAKEGOOD_OVERDUE_HOURS:
      # The proxies whose X-Forwarded-For is believed. Failed logins are counted by address.
      FORWARDED_ALLOW_IPS:
      MAKEGOOD_LOCALE:
      MAKEGOOD_METRICS_TOKEN:
      # The shipped policy follows these two.
      MAKEGOOD_PROVIDER:
      MAKEGOOD_SHOP:
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import *; build_opener(ProxyHandler({})).open("http://127.0.0.1:8000/readyz")
      interval: 10s
      timeout: 5s
      start_period: 1m

  flower:
    <<: *flower
    depends_on:
      redis: { condition: service_healthy }
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    environment:
      <<: *store
      FLOWER_BASIC_AUTH: ${FLOWER_BASIC_AUTH:?copy .env.example to .env and set it to a name and password}

  demo:
    <<: [*demo, *service]
    build: .
    command: [python, -m, makegood.sandbox.compose, --address=0.0.0.0, --shop-port=8001, --model-port=8002]
    environment: *demo-store
    depends_on:
      demo-worker: { condition: service_healthy }
      # Flower shows only the jobs that run while it listens.
      demo-flower: { condition: service_healthy }
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import *; build_opener(ProxyHandler({})).open("http://127.0.0.1:8001/orders/A-2001")
      interval: 30s
      timeout: 5s
      start_period: 1m

  demo-redis:
    <<: [*demo, *redis]
    volumes:
      - ./config/redis.conf:/etc/redis.conf:ro
      - demo-data:/data

  demo-worker:
    <<: [*demo, *worker]
    depends_on:
      demo-redis: { condition: service_healthy }
    environment:
      <<: *demo-store
      MAKEGOOD_SHOP_URL: http://demo:8001
      ANTHROPIC_BASE_URL: http://demo:8002
      ANTHROPIC_API_KEY: stand-in

  demo-flower:
    <<: [*demo, *flower]
    depends_on:
      demo-redis: { condition: service_healthy }
    ports: ["127.0.0.1:${DEMO_FLOWER_PORT:-5556}:5555"]
    environment:
      <<: *demo-store
      FLOWER_BASIC_AUTH: ${FLOWER_BASIC_AUTH:-}

networks:
  demo:

volumes:
  redis-data:
  demo-data:
