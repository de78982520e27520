# Two replicas behind nginx, sharing Redis. Put MCP_AUTH_TOKEN and the providers'
# keys in deploy/.env, then:
#   docker compose -f deploy/docker-compose.remote.yml up -d --build
name: ex-mcp

services:
  ex-mcp:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file:
      - path: .env
        required: false
    environment:
      # Without this, each replica would generate a different token.
      MCP_AUTH_TOKEN: ${MCP_AUTH_TOKEN:?set it in deploy/.env to a long random string}
      REDIS_URL: redis://redis:6379/0
    deploy:
      replicas: 2
    networks: [front, store]
    depends_on:
      redis:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 2m
    restart: unless-stopped

  redis:
    image: redis:8-alpine
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

  nginx:
    image: nginx:stable-alpine
    # Plain HTTP, so only on loopback: see docs/deployment.md before publishing the port.
    ports: ["${EX_PUBLISH:-127.0.0.1:7800}:8080"]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    networks: [front]
    depends_on:
      ex-mcp:
        condition: service_healthy
        restart: true # nginx looks up the replicas' addresses when it starts
    stop_grace_period: 70s
    restart: unless-stopped

networks:
  front:
  store:
    internal: true

volumes:
  redis:
