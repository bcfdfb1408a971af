apiVersion: v1
kind: ServiceAccount
metadata:
  name: rolloutd
  namespace: rolloutd-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rolloutd-lease
  namespace: rolloutd-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [rolloutd]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rolloutd-lease
  namespace: rolloutd-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rolloutd-lease}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
---
# For the Secret rolloutd-hash-key, which the daemon creates once a policy tracks a Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rolloutd-hash-key
  namespace: rolloutd-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [rolloutd-hash-key]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rolloutd-hash-key
  namespace: rolloutd-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rolloutd-hash-key}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
---
# For the Secrets that a ClusterRolloutPolicy's `notify` names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rolloutd-receivers
  namespace: rolloutd-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rolloutd-receivers
  namespace: rolloutd-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rolloutd-receivers}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rolloutd-cluster-policies:rolloutd-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rolloutd-cluster-policies}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rolloutd-preflight:rolloutd-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rolloutd-preflight}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
