apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: rolloutd
  namespace: rolloutd-system
  labels:
    app.kubernetes.io/name: rolloutd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rolloutd
  endpoints:
    - port: metrics
      path: /metrics
      interval: 30s
      # A series about a config carries the config's namespace, which the daemon's must not replace.
      honorLabels: true
