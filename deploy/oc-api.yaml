# The API for oc. The daemon registers the APIServices itself, and this ClusterRole owns them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-api
rules:
  # What it reads for callers, beyond the rights of the ClusterRole rolloutd.
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/status, deploymentconfigs/scale]
    verbs: [get]
  - apiGroups: [image.openshift.io]
    resources: [imagestreams/status]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # They are the log of a rollout with no deployer pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # How the API server proves itself. It is in kube-system, where an overlay's namespace would not leave a Role.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.apps.openshift.io, v1.image.openshift.io]
    verbs: [get, list, watch, patch, delete]
  # This one exists for a few seconds, to find out whether the API server can reach the daemon.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.probe.rolloutd.dev]
    verbs: [get, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [rolloutd-api]
    verbs: [get]
  # It removes the APIServices when its own namespace is being deleted.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rolloutd-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rolloutd-api}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
---
# It writes in its caller's name, so that admission policies and the audit log see who wrote.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-api-impersonate
rules:
  - apiGroups: [""]
    resources: [users, groups, serviceaccounts]
    verbs: [impersonate]
  # These are uids and userextras/KEY. RBAC has no wildcard for just the key.
  - apiGroups: [authentication.k8s.io]
    resources: ["*"]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rolloutd-api-impersonate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rolloutd-api-impersonate}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
---
# For the serving certificate, and for events about the Service.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rolloutd-api
  namespace: rolloutd-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [rolloutd-api]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [rolloutd-api]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rolloutd-api
  namespace: rolloutd-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rolloutd-api}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: rolloutd-system
---
apiVersion: v1
kind: Service
metadata:
  name: rolloutd-api
  namespace: rolloutd-system
spec:
  selector:
    app.kubernetes.io/name: rolloutd
  # The APIServices name this port. The API server connects to the pods' own port.
  ports:
    - {name: api, port: 8443, targetPort: api}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-api-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/log]
    verbs: [get]
  - apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-api-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/instantiate, deploymentconfigs/rollback]
    verbs: [create]
  - apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
    verbs: [create, update, delete]
  - apiGroups: [image.openshift.io]
    resources: [imagestreamimports]
    verbs: [create]
