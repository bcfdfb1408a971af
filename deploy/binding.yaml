apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rolloutd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rolloutd}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
