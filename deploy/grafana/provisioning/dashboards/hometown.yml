apiVersion: 1
providers:
  - name: hometown
    type: file
    options:
      path: /etc/grafana/dashboards
