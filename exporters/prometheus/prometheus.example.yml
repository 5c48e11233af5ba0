# Merge this into prometheus.yml.
rule_files:
  - /usr/share/jobwarden/prometheus/*.rules.yml

scrape_configs:
  - job_name: jobwarden
    scrape_interval: 15s
    static_configs:
      - targets: ["localhost:9820"]    # every node
    relabel_configs:    # the node's name without the port, which is what the dashboards show
      - source_labels: [__address__]
        regex: '(.*):\d+'
        target_label: instance
