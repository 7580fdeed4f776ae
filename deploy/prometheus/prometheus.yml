global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: facevote
    # The hub writes its read-only token here, and Prometheus reads the file at every scrape.
    authorization:
      credentials_file: /run/scrape/token
    static_configs:
      - targets: ["hub:8470"]
