apiVersion: apps/v1
kind: Deployment
metadata:
  name: rolloutd
  namespace: rolloutd-system
  labels:
    app.kubernetes.io/name: rolloutd
spec:
  # One leads, and the other stands by with warm caches.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: rolloutd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rolloutd
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        prometheus.io/path: /metrics
    spec:
      serviceAccountName: rolloutd
      nodeSelector:
        kubernetes.io/os: linux
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: rolloutd
      containers:
        - name: rolloutd
          image: localhost/rolloutd:dev
          args: [run, --oc-api]
          env:
            - name: ROLLOUTD_DEPLOYER_IMAGE
              value: localhost/rolloutd:dev
          ports:
            - {name: metrics, containerPort: 8080}
            # The API server calls kubelets on this port, so a private cluster's firewall admits it.
            - {name: api, containerPort: 10250}
          # For --oc-api: the API server goes on sending requests for a moment after a pod is deleted.
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: rolloutd
  namespace: rolloutd-system
  labels:
    app.kubernetes.io/name: rolloutd
spec:
  selector:
    app.kubernetes.io/name: rolloutd
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rolloutd
  namespace: rolloutd-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: rolloutd
