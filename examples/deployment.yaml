# A plain Deployment that is guarded by an empty policy, which rolls a bad release back by itself.
#
#   kubectl apply -f examples/deployment.yaml
#   kubectl rollout status deployment/blog
apiVersion: rolloutd.dev/v1
kind: RolloutPolicy
metadata:
  name: safe
spec: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blog
  annotations:
    rolloutd.dev/policy: safe
spec:
  replicas: 4
  selector:
    matchLabels:
      app: blog
  template:
    metadata:
      labels:
        app: blog
    spec:
      containers:
        - name: main
          image: docker.io/nginxinc/nginx-unprivileged:1.28
          readinessProbe:
            httpGet: {path: /, port: 8080}
