# Rolls out whenever the registry's `stable` tag moves. The image in the template stays blank.
apiVersion: image.openshift.io/v1
kind: ImageStream
metadata:
  name: site
spec:
  tags:
    - name: live
      from: {kind: DockerImage, name: "docker.io/nginxinc/nginx-unprivileged:stable"}
      importPolicy: {scheduled: true}
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: site
spec:
  replicas: 2
  triggers:
    - type: ConfigChange
    - type: ImageChange
      imageChangeParams:
        automatic: true
        containerNames: [main]
        from: {kind: ImageStreamTag, name: "site:live"}
  template:
    metadata:
      labels:
        app: site
    spec:
      containers:
        - name: main
          image: " "
