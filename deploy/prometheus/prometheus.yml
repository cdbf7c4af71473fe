# Scrapes one gateway on this host. Put its admin token in the file `admin-token` beside this one.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # BramaDown finds the gateway by this job name.
  - job_name: brama
    authorization:
      credentials_file: admin-token
    static_configs:
      - targets: ["127.0.0.1:8080"]
