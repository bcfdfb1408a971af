apiVersion: v1
kind: Namespace
metadata:
  name: rolloutd-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
