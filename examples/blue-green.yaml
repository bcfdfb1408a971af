# Starts a whole new revision beside the old one, and then moves every request at once. rolloutd makes
# the Services: `wiki-live` for clients, and `wiki-preview` for tests. The first rollout skips the steps:
#
#   kubectl apply -f examples/blue-green.yaml
#   rolloutd status wiki
#
# A new image gets its pods, which only `wiki-preview` selects. `status` then exits 5, because the
# rollout waits for you:
#
#   sed s/1.28/1.29/ examples/blue-green.yaml | kubectl apply -f -
#   rolloutd status wiki
#   kubectl get service wiki-live wiki-preview -o wide
#
# Switch `wiki-live`. Until the rollout ends, `rolloutd cancel wiki` switches it back.
#
#   rolloutd promote wiki
#   rolloutd status wiki
apiVersion: rolloutd.dev/v1
kind: RolloutPolicy
metadata:
  name: blue-green
spec:
  steps:
    - {setWeight: 0, replicas: 100%}
    - pause: {}
    - setWeight: 100
    - pause: {duration: 10s} # A real release would keep the way back open for minutes.
  traffic:
    ports:
      - {port: 80, targetPort: 8080}
    drain: 10s
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: wiki
  annotations:
    rolloutd.dev/policy: blue-green
spec:
  replicas: 2
  template:
    metadata:
      labels:
        app: wiki
    spec:
      containers:
        - name: main
          image: docker.io/nginxinc/nginx-unprivileged:1.28
          readinessProbe:
            httpGet: {path: /, port: 8080}
