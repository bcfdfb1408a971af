# A canary that works on any cluster. The weight is the new revision's share of the pods, and your own
# Service spreads the requests over all of them. The first rollout skips the steps:
#
#   kubectl apply -f examples/canary.yaml
#   rolloutd status news
#
# A new image gets one pod of five. `status` then exits 5, because the rollout waits for you:
#
#   sed s/1.28/1.29/ examples/canary.yaml | kubectl apply -f -
#   rolloutd status news
#   kubectl get pods -l app=news -L deployment
#
# Let it go on. To go back instead, run `rolloutd cancel news`.
#
#   rolloutd promote news
#   rolloutd status news
apiVersion: rolloutd.dev/v1
kind: RolloutPolicy
metadata:
  name: canary
spec:
  steps:
    - setWeight: 20
    - pause: {}
    - setWeight: 60
    - pause: {duration: 5s} # A real release would wait for minutes.
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: news
  annotations:
    rolloutd.dev/policy: canary
spec:
  replicas: 5
  template:
    metadata:
      labels:
        app: news
    spec:
      containers:
        - name: main
          image: docker.io/nginxinc/nginx-unprivileged:1.28
          readinessProbe:
            httpGet: {path: /, port: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: news
spec:
  selector:
    app: news
  ports:
    - {port: 80, targetPort: 8080}
