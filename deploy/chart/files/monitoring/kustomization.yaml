# Optional, and needs the Prometheus Operator's CRDs. See docs/operating.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service-monitor.yaml
  - alerts.yaml
