# For docker-compose.yml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: hometown
    # A service's name resolves to all its copies, so `--scale` needs no change here.
    dns_sd_configs:
      - names: [bucketer, elim, olim]
        type: A
        port: 9464
        refresh_interval: 10s
