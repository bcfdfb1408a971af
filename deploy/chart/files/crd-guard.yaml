# Deleting a CRD deletes every object of its kind, and with the configs go their pods. So the API
# server refuses that until an annotation on the CRD confirms it.
#
# The command that tries to delete the CRDs usually deletes these two objects as well, and no policy
# can refuse that. Their finalizer keeps them in force, so that a second try is refused too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rolloutd-crd-guard
  finalizers: [rolloutd.dev/crd-guard]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [customresourcedefinitions]
  # A request that deletes a whole collection names no object, so resourceNames would miss it.
  matchConditions:
    - name: is-a-crd-of-rolloutd
      expression: >-
        oldObject.metadata.name in
        ['deploymentconfigs.apps.openshift.io', 'imagestreams.image.openshift.io',
        'rolloutpolicies.rolloutd.dev', 'clusterrolloutpolicies.rolloutd.dev', 'rolloutfreezes.rolloutd.dev',
        'rolloutruns.rolloutd.dev', 'failurelogs.rolloutd.dev']
  validations:
    - expression: >-
        has(oldObject.metadata.annotations) && 'rolloutd.dev/confirm-delete' in oldObject.metadata.annotations &&
        oldObject.metadata.annotations['rolloutd.dev/confirm-delete'] == 'true'
      reason: Forbidden
      messageExpression: >-
        'deleting this CRD deletes every ' + oldObject.spec.names.kind + ' in the cluster' +
        (oldObject.spec.names.kind == 'DeploymentConfig' ? ', and their pods' : '') +
        '; first read "Remove the CRDs too" in docs/install.md of rolloutd, and then to confirm it run: kubectl annotate crd ' +
        oldObject.metadata.name + ' rolloutd.dev/confirm-delete=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rolloutd-crd-guard
  finalizers: [rolloutd.dev/crd-guard]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: rolloutd-crd-guard
  validationActions: [Deny]
