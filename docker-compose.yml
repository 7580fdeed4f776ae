# `docker compose up` shows the demo at http://127.0.0.1:8470. docs/deployment.md has the rest.
# The image holds PyAV, whose wheel bundles x264 and x265, which are under the GPL.
name: facevote

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-role: &role
  <<: *confined
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  volumes:
    - sockets:/run/facevote
    - ./deploy/compose/workers.toml:/etc/facevote/workers.toml:ro
  healthcheck:
    # The supervisor touches this file every second while its workers make progress.
    test: [CMD-SHELL, "find /tmp/healthy -newermt '10 seconds ago' | grep -q ."]
    interval: 10s
    start_period: 40s

# These talk only through the sockets in the shared volume.
x-offline-role: &offline-role
  <<: *role
  network_mode: none

services:
  hub:
    <<: *role
    command: run --roles hub --config /etc/facevote/hub.toml --health-file /tmp/healthy
    ports:
      - 127.0.0.1:8470:8470
      # ZeroMQ subscribers are told the hub's own port, so both sides must have the same number.
      - 127.0.0.1:8471:8471
    volumes:
      - sockets:/run/facevote
      - data:/var/lib/facevote
      - scrape:/run/scrape
      - ./deploy/compose:/etc/facevote:ro

  capture:
    <<: *role
    command: run --roles capture --config /etc/facevote/workers.toml --health-file /tmp/healthy

  tracker:
    <<: *offline-role
    command: run --roles tracker --config /etc/facevote/workers.toml --health-file /tmp/healthy
    # Only for the order of stopping: the hub is still there to store the last events.
    depends_on: [hub]

  # These three keep no state: `docker compose up --scale template=3`.
  template:
    <<: *offline-role
    command: run --roles template --config /etc/facevote/workers.toml --health-file /tmp/healthy

  verifier:
    <<: *offline-role
    command: run --roles verifier --config /etc/facevote/workers.toml --health-file /tmp/healthy

  skin:
    <<: *offline-role
    command: run --roles skin --config /etc/facevote/workers.toml --health-file /tmp/healthy

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus:/etc/prometheus:ro
      - { type: volume, source: scrape, target: /run/scrape, read_only: true, volume: { nocopy: true } }
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.4.13
    entrypoint: [sh, /etc/grafana/with-password.sh, /run.sh]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /var/lib/grafana/admin-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/facevote.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/with-password.sh:/etc/grafana/with-password.sh:ro
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      start_period: 60s

volumes:
  data:
  sockets:
  scrape:
  prometheus:
  grafana:
