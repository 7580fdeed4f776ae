apiVersion: 1
providers:
  - name: facevote
    type: file
    options:
      path: /etc/grafana/dashboards
