# If Grafana has no Prometheus yet, copy this to /etc/grafana/provisioning/datasources/jobwarden.yml.
apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: http://localhost:9090
    jsonData:
      timeInterval: 15s
