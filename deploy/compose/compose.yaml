# A farm on one machine: NATS and three daemons. docs/install.md says how to start it and log in.
name: oned

x-image: &image
  image: oned
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-daemon: &daemon
  <<: *image
  command:
    - oned
    - --listen=unix:/var/lib/oned/oned.sock
    - --listen=tls:0.0.0.0:7700
    - --http=tls:0.0.0.0:7701
    - --tls_certificate=/var/lib/oned-access/certificate.pem
    - --tls_key=/var/lib/oned-access/key.pem
    - --tokens=/var/lib/oned-access/tokens
  environment:
    ONED_NATS: nats://nats:4222
  networks: [default, farm]
  tmpfs: [/tmp]
  init: true
  restart: unless-stopped
  # Longer than the daemon's --grace_seconds.
  stop_grace_period: 45s
  healthcheck:
    # With --server, onecc starts no daemon of its own.
    test: [CMD, onecc, --server=unix:/var/lib/oned/oned.sock, status]
    interval: 10s
    timeout: 10s
    start_period: 2m
  depends_on:
    access: {condition: service_completed_successfully}
    nats: {condition: service_healthy}

services:
  # Builds the image. The first time, it also makes the certificate and the administrator's token.
  access:
    <<: *image
    build: ../..
    pull_policy: build
    command:
      - sh
      - -ec
      - test -e tokens || oned --state_dir=. --init="$$HOSTS" > admin.token
    environment:
      HOSTS: ${ONED_HOSTS:-localhost}
    working_dir: /var/lib/oned-access
    volumes: ["access:/var/lib/oned-access"]
    network_mode: none

  # It has no password, so it is only on the farm's own network.
  nats:
    image: nats:2.9-alpine
    command: [nats-server, --jetstream, --store_dir=/data, --http_port=8222]
    volumes: ["nats:/data"]
    networks: [farm]
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s

  oned-1:
    <<: *daemon
    hostname: oned-1
    volumes: ["oned-1:/var/lib/oned", "access:/var/lib/oned-access"]
    ports: ["${ONED_BIND:-127.0.0.1}:7700:7700", "${ONED_BIND:-127.0.0.1}:7701:7701"]
  oned-2:
    <<: *daemon
    hostname: oned-2
    volumes: ["oned-2:/var/lib/oned", "access:/var/lib/oned-access"]
  oned-3:
    <<: *daemon
    hostname: oned-3
    volumes: ["oned-3:/var/lib/oned", "access:/var/lib/oned-access"]

networks:
  farm: {internal: true}

volumes: {access: {}, nats: {}, oned-1: {}, oned-2: {}, oned-3: {}}
