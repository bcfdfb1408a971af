# A canary whose weight does not depend on the number of pods. rolloutd makes the Services and a weighted
# HTTPRoute. It needs Gateway API, and a Gateway `public` in the same namespace: for another, change
# `parentRefs`. The first rollout skips the steps:
#
#   kubectl apply -f examples/canary-route.yaml
#   rolloutd status store
#
# A new image gets 5% of the requests. `status` then exits 5, because the rollout waits for you:
#
#   sed s/1.28/1.29/ examples/canary-route.yaml | kubectl apply -f -
#   rolloutd status store
#   kubectl get httproute store -o yaml
#
# Let it go on. To go back instead, run `rolloutd cancel store`.
#
#   rolloutd promote store
#   rolloutd status store
apiVersion: rolloutd.dev/v1
kind: RolloutPolicy
metadata:
  name: canary-route
spec:
  steps:
    - setWeight: 5
    - pause: {}
    - setWeight: 50
    - pause: {duration: 5s} # A real release would wait for minutes.
  traffic:
    ports:
      - {port: 80, targetPort: 8080}
    route:
      parentRefs:
        - name: public
      hostnames: [store.example.com]
    drain: 10s
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: store
  annotations:
    rolloutd.dev/policy: canary-route
spec:
  replicas: 2
  template:
    metadata:
      labels:
        app: store
    spec:
      containers:
        - name: main
          image: docker.io/nginxinc/nginx-unprivileged:1.28
          readinessProbe:
            httpGet: {path: /, port: 8080}
