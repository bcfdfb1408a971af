# A Deployment whose new image gets one pod of four, and is rolled back if that pod answers with more
# errors than the old ones. The daemon needs --prometheus, and the image has to be one of yours that
# counts its requests in http_requests_total. `rolloutd gates deploy/search` shows whether it does.
#
#   kubectl apply -f examples/deployment-gate.yaml
#   kubectl rollout status deployment/search
apiVersion: rolloutd.dev/v1
kind: RolloutPolicy
metadata:
  name: few-errors
spec:
  steps:
    - setWeight: 25
    - analysis: {}
  gates:
    - name: http-5xx
      compare:
        bad: http_requests_total{code=~"5.."}
        total: http_requests_total
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  annotations:
    rolloutd.dev/policy: few-errors
spec:
  replicas: 4
  selector:
    matchLabels:
      app: search
  template:
    metadata:
      labels:
        app: search
    spec:
      containers:
        - name: main
          image: docker.io/nginxinc/nginx-unprivileged:1.28
          readinessProbe:
            httpGet: {path: /, port: 8080}
