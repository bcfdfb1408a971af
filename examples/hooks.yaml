# Stops the old pods, migrates the database in three steps, and only then starts the new pods.
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: shop
spec:
  replicas: 2
  strategy:
    type: Recreate
    recreateParams:
      pre:
        failurePolicy: Retry
        execNewPod:
          command: [sh, -c, 'echo "waiting for $DATABASE_URL"']
      mid:
        failurePolicy: Abort
        execNewPod:
          env:
            - name: MIGRATION_URL
              value: $(DATABASE_URL)?role=owner
          steps:
            - name: back-up
              command: [sh, -c, echo backing up]
            - name: migrate
              command: [sh, -c, 'echo "migrating $MIGRATION_URL"']
            - name: verify
              command: [sh, -c, echo verifying]
      post:
        failurePolicy: Ignore
        execNewPod:
          command: [sh, -c, 'echo "$OPENSHIFT_DEPLOYMENT_NAME is live"']
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
        - name: main
          image: docker.io/nginxinc/nginx-unprivileged:1.28
          env:
            - name: DATABASE_URL
              value: postgres://database/shop
