# A Deployment whose policy migrates the database before any pod is replaced. The hook runs the new
# image, with the application's environment, and at most once.
#
#   kubectl apply -f examples/deployment-hook.yaml
#   kubectl rollout status deployment/orders
#   rolloutd logs deploy/orders
apiVersion: rolloutd.dev/v1
kind: RolloutPolicy
metadata:
  name: migrate-first
spec:
  hooks:
    pre:
      failurePolicy: Abort
      execNewPod:
        command: [sh, -c, 'echo "migrating $DATABASE_URL"']
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  annotations:
    rolloutd.dev/policy: migrate-first
spec:
  replicas: 4
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
    spec:
      containers:
        - name: main
          image: docker.io/nginxinc/nginx-unprivileged:1.28
          env:
            - name: DATABASE_URL
              value: postgres://database/orders
          readinessProbe:
            httpGet: {path: /, port: 8080}
