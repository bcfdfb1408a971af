# To keep a section's defaults, leave its key out. Helm takes a key with nothing under it as a removal.

image:
  # Required: where you pushed the image, such as registry.example.com/rolloutd.
  repository: ""
  # The chart's appVersion if empty. To pin a digest, write 0.2.0@sha256:...
  tag: ""
  pullPolicy: ""
# The names of Secrets in the release's namespace, for a private registry. No other namespace needs them.
imagePullSecrets: []

# The namespaces to serve. The daemon may then write only in those and in its own. They must exist.
# Empty means all.
namespaces: []

# Without these, rolloutd guards Deployments only. That install has none of OpenShift's CRDs, and also runs on OpenShift.
deploymentConfigs:
  enabled: true

# The rights of optional features. The daemon runs without any of them, and says what is unavailable.
rights:
  pullSecrets: true
  failureLogs: true
  services: true
  routes: true
  configMaps: true
  secrets: true
  workloadTriggers: true

# The API that most `oc` commands need. It is cluster-wide, so a list of namespaces turns it off.
ocApi:
  enabled: true
  # The pods' port. The API server calls kubelets on 10250, so a private cluster's firewall admits it.
  # On EKS Fargate, where the kubelet has the pod's address, choose another.
  port: 10250

# Who runs the rollouts of configs that do not say: pod (the default) or controller.
executor: ""
# How much memory one namespace's objects may take in the daemon's cache. 0 means the default, 48.
namespaceCacheMiB: 0
# The image of deployer pods. Empty means the daemon's own.
deployerImage: ""
# Where the Lease is kept. Empty means the release's namespace, which the API for `oc` needs.
leaseNamespace: ""
# The port of /metrics, /healthz and /readyz.
metricsPort: 8080
# json (the default) or text.
logFormat: ""
# error, warn, info (the default), debug or trace.
logLevel: ""

# Which registries image streams may be imported from.
registries:
  # HOST[:PORT], *.example.com or *. Empty means the well-known public registries.
  allow: []
  # Registries that are allowed, and are spoken to without TLS.
  plainHttp: []
  allowLinkLocal: false
  # The registry that stands in for OpenShift's own.
  integrated: ""
  # How often tags are polled. Empty means 1m.
  importInterval: ""
  # If any are named, the daemon may read only these in each namespace, and may list no pull secrets.
  pullSecretNames: []
  # Further certificate authorities, in PEM, from a ConfigMap in the release's namespace.
  caConfigMap: {name: "", key: ca.crt}

# The Prometheus that gates ask.
prometheus:
  url: ""
  # A bearer token, from a Secret in the release's namespace.
  tokenSecret: {name: "", key: token}
  # In place of a token: basic auth, as Grafana Cloud needs. Both may be keys of one Secret.
  usernameSecret: {name: "", key: username}
  passwordSecret: {name: "", key: password}
  # Further headers, one `Name: value` a line, such as Mimir's X-Scope-OrgID.
  headersSecret: {name: "", key: headers}
  caConfigMap: {name: "", key: ca.crt}
  # The labels that hold a series' namespace and pod. Empty means `namespace` and `pod`.
  namespaceLabel: ""
  podLabel: ""

# Where a policy's `notify` may send messages.
notifications:
  # HOST[:PORT], *.example.com or *. Empty means Slack's and Teams' hosts.
  allow: []
  # Receivers that are allowed too, and are spoken to without TLS.
  plainHttp: []
  caConfigMap: {name: "", key: ca.crt}

# One leads, and the others stand by with warm caches.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        app.kubernetes.io/name: rolloutd
priorityClass:
  # The class of the daemon's pods, such as system-cluster-critical.
  name: ""
  # Whether the chart makes that class, with this value.
  create: false
  value: 1000000
podLabels: {}
podAnnotations: {}
# Further variables, as in a container's `env`, such as HTTPS_PROXY.
env: []

networkPolicy:
  enabled: false
  # Who may scrape the daemon, as in a rule's `from`. Empty means anyone.
  metricsFrom: []
  # Where the API server calls the API for `oc` from. Empty means anywhere.
  apiFrom: []
  # Rules for egress. Empty leaves it open. Allow the API server, DNS, your registries and Prometheus.
  egress: []

monitoring:
  # These two need the Prometheus Operator's CRDs. Give them the labels that your Prometheus selects.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for the sidecar that loads dashboards into Grafana.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
