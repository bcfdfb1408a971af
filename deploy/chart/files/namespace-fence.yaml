# In a namespace that names a ClusterRolloutPolicy, a Deployment is guarded without any annotation. So
# Kubernetes is refused every new ReplicaSet there, unless the daemon has marked the Deployment as one
# that it leaves alone. See also fences.yaml.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rolloutd-namespace-fence
  finalizers: [rolloutd.dev/uninstall]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [replicasets]
      - apiGroups: [apps, apps.openshift.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [deployments, deploymentconfigs]
  variables:
    - name: isSet
      expression: request.resource.resource == 'replicasets'
    - name: controllers
      expression: dyn(object).metadata.?ownerReferences.orValue([]).filter(it, it.?controller.orValue(false))
    - name: mark
      expression: dyn(object).metadata.?annotations[?'rolloutd.dev/left-alone'].orValue('')
    - name: needsFences
      expression: variables.isSet && variables.controllers.exists(it, it.kind == 'Deployment' && it.uid != variables.mark)
  validations:
    - expression: >-
        !variables.needsFences || (dyn(object).metadata.?labels[?'rolloutd.dev/size'].hasValue() &&
        !dyn(object).spec.template.metadata.?labels[?'rolloutd.dev/size'].hasValue())
      reason: Forbidden
      message: >-
        this is expected: the namespace has a ClusterRolloutPolicy, so rolloutd creates its ReplicaSets. To
        follow the release run `rolloutd status`. If rolloutd has been removed, run `rolloutd uninstall`
    - expression: >-
        !variables.needsFences || dyn(object).metadata.?labels[?'app.kubernetes.io/name'].orValue('') != 'rolloutd'
      reason: Forbidden
      message: the label app.kubernetes.io/name=rolloutd would lift the fences, so only rolloutd's own pods may have it
    # The daemon sets the mark through the status subresource, which this policy does not match.
    - expression: >-
        variables.isSet || oldObject == null || variables.mark != dyn(object).metadata.uid ||
        variables.mark == dyn(oldObject).metadata.?annotations[?'rolloutd.dev/left-alone'].orValue('')
      reason: Forbidden
      message: only rolloutd sets the annotation rolloutd.dev/left-alone; to go back to an earlier template run `rolloutd undo`
    - expression: >-
        variables.isSet || request.userInfo.username.startsWith('system:serviceaccount:') ||
        variables.controllers.all(it, oldObject != null && it in dyn(oldObject).metadata.?ownerReferences.orValue([])) ||
        authorizer.group('').resource('namespaces').name(request.namespace).check('patch').allowed()
      reason: Forbidden
      message: >-
        a workload with a controller is not bound by its namespace's ClusterRolloutPolicy, so only an
        operator's ServiceAccount or an administrator may give it one
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rolloutd-namespace-fence.rolloutd-system
  finalizers: [rolloutd.dev/uninstall]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: rolloutd-namespace-fence
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      # An install that serves a list of namespaces puts that list in place of the first term.
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [rolloutd-system]
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [rolloutd-system, kube-system]
        - key: rolloutd.dev/policy
          operator: Exists
        - key: rolloutd.dev/policy
          operator: NotIn
          values: [""]
