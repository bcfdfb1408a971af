# Kubernetes' Deployment controller cannot be turned off for one Deployment, but admission applies to
# it. These two fences let it do nothing for a guarded Deployment but scale the ReplicaSet that serves.
# They need no webhook, so they hold while the daemon is down.
#
# Without them, Kubernetes would roll out whatever each spec has, also a template that has failed. So
# their finalizer keeps them in force until `rolloutd uninstall` has looked for such templates.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rolloutd-fences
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
        operations: [CREATE, UPDATE]
        resources: [replicasets]
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments, deployments/status]
  matchConditions:
    - name: is-guarded
      expression: >-
        object.metadata.?annotations[?'rolloutd.dev/policy'].orValue('').trim() != '' ||
        object.metadata.?labels[?'rolloutd.dev/size'].hasValue() ||
        object.?status.?conditions.orValue([]).exists(it, it.type == 'StatusFenced')
  variables:
    - name: isSet
      expression: request.resource.resource == 'replicasets'
    - name: allowed
      expression: object.metadata.?labels[?'rolloutd.dev/size'].orValue('')
    - name: size
      expression: string(object.spec.replicas)
  validations:
    # Kubernetes copies a Deployment's annotations to a set that it creates, and its template's labels.
    - expression: >-
        !variables.isSet || oldObject != null ||
        !object.metadata.?ownerReferences.orValue([]).exists(it, it.kind == 'Deployment') ||
        (variables.allowed != '' && !object.spec.template.metadata.?labels[?'rolloutd.dev/size'].hasValue())
      reason: Forbidden
      message: >-
        this is expected: the Deployment is guarded, so rolloutd creates its ReplicaSets. To follow the
        release run `rolloutd status`. If rolloutd has been removed, run `rolloutd uninstall`
    # Kubernetes writes the Deployment's replicas into that annotation whenever it scales a set.
    - expression: >-
        !variables.isSet || oldObject == null || object.spec.replicas == oldObject.spec.replicas ||
        variables.allowed in ['', variables.size] ||
        (variables.allowed == 'follow' &&
        object.metadata.?annotations[?'deployment.kubernetes.io/desired-replicas'].orValue('') == variables.size)
      reason: Forbidden
      message: >-
        the Deployment is guarded, so rolloutd sizes its ReplicaSets. If rolloutd has been removed, run
        `rolloutd uninstall`
    # Kubernetes also writes an annotation this way, and scales nothing until it has.
    - expression: >-
        request.?subResource.orValue('') != 'status' || object.status == oldObject.status ||
        !object.status.?conditions.orValue([]).exists(it, it.type == 'StatusFenced') ||
        request.options.?fieldManager.orValue('') == 'rolloutd'
      reason: Forbidden
      message: >-
        the Deployment is guarded, so rolloutd writes its status during a release. If rolloutd has been
        removed, run `rolloutd uninstall`
    # Without the annotation, nothing would keep Kubernetes from creating the set for a restart.
    - expression: >-
        variables.isSet || object.metadata.?annotations[?'rolloutd.dev/policy'].orValue('').trim() != '' ||
        (namespaceObject.metadata.?labels[?'rolloutd.dev/policy'].orValue('') != '' &&
        !object.metadata.?annotations[?'rolloutd.dev/left-alone'].hasValue()) ||
        object.spec.template.spec != oldObject.spec.template.spec ||
        object.spec.template.metadata.?annotations[?'kubectl.kubernetes.io/restartedAt'].orValue('') in
        ['', oldObject.spec.template.metadata.?annotations[?'kubectl.kubernetes.io/restartedAt'].orValue('')]
      reason: Forbidden
      message: >-
        a restart would have Kubernetes release a template that rolloutd has not passed. Revert the template,
        put the annotation rolloutd.dev/policy back, or run `rolloutd unguard --release`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rolloutd-fences.rolloutd-system
  finalizers: [rolloutd.dev/uninstall]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: rolloutd-fences
  validationActions: [Deny]
  # A fence must never keep the daemon itself from being mended.
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [rolloutd-system]
    objectSelector:
      matchExpressions:
        - key: app.kubernetes.io/name
          operator: NotIn
          values: [rolloutd]
