# Migrates six shards, three at a time, before any pod is replaced. Each shard gets two retries.
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: ledger
spec:
  replicas: 2
  strategy:
    rollingParams:
      pre:
        failurePolicy: Abort
        execNewPod:
          command: [sh, -c, 'echo "migrating $SHARD"']
          env:
            - name: SHARD
              value: shard-$(JOB_COMPLETION_INDEX)
          indexed:
            completions: 6
            parallelism: 3
            backoffLimitPerIndex: 2
  template:
    metadata:
      labels:
        app: ledger
    spec:
      containers:
        - name: main
          image: docker.io/nginxinc/nginx-unprivileged:1.28
