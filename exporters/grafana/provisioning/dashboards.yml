# Copy this to /etc/grafana/provisioning/dashboards/jobwarden.yml.
apiVersion: 1
providers:
  - name: jobwarden
    folder: jobwarden
    type: file
    options:
      path: /usr/share/jobwarden/grafana
