# What the daemon does in the namespaces that it serves. It has no exec.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd
rules:
  # It patches only a default selector, and its own annotations.
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/status]
    verbs: [patch]
  # Some clusters ask for this before an owner reference may block deletion.
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/finalizers]
    verbs: [update]
  # It annotates streams. It writes their spec, and creates a Job, only for the hook of a rollout with no deployer pod.
  - apiGroups: [image.openshift.io]
    resources: [imagestreams]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [image.openshift.io]
    resources: [imagestreams/status]
    verbs: [patch]
  - apiGroups: [rolloutd.dev]
    resources: [rolloutpolicies]
    verbs: [get, list, watch]
  # It writes a guarded Deployment's status. Only tracking and image triggers write its spec.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [deployments/finalizers]
    verbs: [update]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list, watch, create, patch]
  - apiGroups: [rolloutd.dev]
    resources: [rolloutruns]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rolloutd.dev]
    resources: [rolloutruns/status]
    verbs: [patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get, list, watch, create, patch, delete]
  # It patches only the active deadline of a finished pod, to end an injected sidecar.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # It provides the deployer's account and binding, and cannot change ones that exist.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [deployer]
    verbs: [get]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [rolloutd-deployer]
    verbs: [get]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [rolloutd-deployer]
    verbs: [bind]
---
# For imports from private registries. RBAC cannot narrow this to pull secrets, so it stands apart.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-pull-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
---
# For keeping the last lines of a failed rollout's log.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-failure-logs
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [rolloutd.dev]
    resources: [failurelogs]
    verbs: [create]
---
# For a policy's `traffic`. The daemon writes only its own Services, and one without a selector that
# a policy names.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-services
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
---
# For a policy's `traffic.route`. A route names a Service only once that has endpoints.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-routes
rules:
  # It deletes no route, but some clusters ask for that right before an object may be adopted.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [backendtlspolicies]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
---
# For a policy's `track.configMaps`. The daemon writes only its own copies.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-config-maps
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
  # It restarts a Deployment through one annotation of its template.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [patch]
---
# For a policy's `track.secrets` and `notify`. The daemon reads those by name, and watches the metadata of the rest.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [patch]
---
# For the annotation image.openshift.io/triggers. The daemon patches only images, and only where it is set.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-workload-triggers
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, patch]
---
# Lets the daemon see whether OpenShift's own controller serves this API.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-preflight
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1.apps.openshift.io, v1direct.apps.openshift.io]
    verbs: [get]
---
# What binds the workloads of many namespaces is in none, so even a confined daemon reads it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-cluster-policies
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [rolloutd.dev]
    resources: [clusterrolloutpolicies, rolloutfreezes]
    verbs: [get, list, watch]
---
# Whoever is bound by a ClusterRolloutPolicy may read it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-policy-reader
rules:
  - apiGroups: [rolloutd.dev]
    resources: [clusterrolloutpolicies]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rolloutd-policy-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rolloutd-policy-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# For `rolloutd freeze` and `unfreeze`. Nobody has it until you bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-freeze
rules:
  - apiGroups: [rolloutd.dev]
    resources: [rolloutfreezes]
    verbs: [get, list, watch, create, patch, delete]
---
# What a deployer pod, built-in or custom, may do in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-deployer
rules:
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [replicationcontrollers/scale]
    verbs: [get, update, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create, patch]
  # For tagImages hooks.
  - apiGroups: [image.openshift.io]
    resources: [imagestreams]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs, deploymentconfigs/status, deploymentconfigs/scale]
    verbs: [get, list, watch]
  - apiGroups: [image.openshift.io]
    resources: [imagestreams, imagestreams/status]
    verbs: [get, list, watch]
  - apiGroups: [rolloutd.dev]
    resources: [rolloutpolicies, rolloutruns, failurelogs]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rolloutd-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [create, update, patch, delete, deletecollection]
  # A manual rollout is a write to the status.
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs/scale, deploymentconfigs/status]
    verbs: [update, patch]
  - apiGroups: [image.openshift.io]
    resources: [imagestreams]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [rolloutd.dev]
    resources: [rolloutpolicies]
    verbs: [create, update, patch, delete, deletecollection]
  # A cancel, a promotion and a retry are writes to a run's spec.
  - apiGroups: [rolloutd.dev]
    resources: [rolloutruns]
    verbs: [update, patch]
  - apiGroups: [rolloutd.dev]
    resources: [failurelogs]
    verbs: [delete, deletecollection]
