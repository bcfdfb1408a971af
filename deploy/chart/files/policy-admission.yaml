# The daemon acts on a RolloutPolicy with its own rights, and cannot know who wrote it. So the API
# server checks that the writer could have done the same by hand.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rolloutd-policy-rights
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [rolloutd.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [rolloutpolicies]
  variables:
    # An edit that leaves the traffic as it was asks for nothing new.
    - name: hasNewTraffic
      expression: >-
        has(object.spec.traffic) &&
        (oldObject == null || !has(oldObject.spec.traffic) || oldObject.spec.traffic != object.spec.traffic)
    - name: hasNewHooks
      expression: >-
        has(object.spec.steps) && object.spec.steps.exists(step, has(step.hook) &&
        (oldObject == null || !has(oldObject.spec.steps) || !(step in oldObject.spec.steps)))
    - name: hasNewHooksForDeployments
      expression: >-
        has(object.spec.hooks) &&
        (oldObject == null || !has(oldObject.spec.hooks) || oldObject.spec.hooks != object.spec.hooks)
    - name: tracksNewConfigMaps
      expression: >-
        has(object.spec.track) && has(object.spec.track.configMaps) && object.spec.track.configMaps.exists(name,
        oldObject == null || !has(oldObject.spec.track) || !has(oldObject.spec.track.configMaps) || !(name in oldObject.spec.track.configMaps))
    - name: tracksNewSecrets
      expression: >-
        has(object.spec.track) && has(object.spec.track.secrets) && object.spec.track.secrets.exists(name,
        oldObject == null || !has(oldObject.spec.track) || !has(oldObject.spec.track.secrets) || !(name in oldObject.spec.track.secrets))
  validations:
    - expression: >-
        !variables.hasNewTraffic || ['create', 'patch'].all(verb,
        authorizer.group('').resource('services').namespace(request.namespace).check(verb).allowed())
      reason: Forbidden
      message: spec.traffic has rolloutd write Services, so it needs the right to create and patch services in this namespace
    - expression: >-
        !variables.hasNewTraffic || !has(object.spec.traffic.route) || ['create', 'patch'].all(verb,
        authorizer.group('gateway.networking.k8s.io').resource('httproutes').namespace(request.namespace).check(verb).allowed())
      reason: Forbidden
      message: spec.traffic.route has rolloutd write an HTTPRoute, so it needs the right to create and patch httproutes in this namespace
    - expression: >-
        !variables.hasNewHooks ||
        authorizer.group('apps.openshift.io').resource('deploymentconfigs').namespace(request.namespace).check('patch').allowed()
      reason: Forbidden
      message: a hook runs as the application does, so it needs the right to patch deploymentconfigs in this namespace
    - expression: >-
        !(variables.hasNewHooks || variables.hasNewHooksForDeployments) ||
        authorizer.group('apps').resource('deployments').namespace(request.namespace).check('patch').allowed()
      reason: Forbidden
      message: a hook runs as the application does, so it needs the right to patch deployments in this namespace
    - expression: >-
        !variables.tracksNewConfigMaps || ['get', 'create'].all(verb,
        authorizer.group('').resource('configmaps').namespace(request.namespace).check(verb).allowed())
      reason: Forbidden
      message: spec.track.configMaps has rolloutd copy ConfigMaps, so it needs the right to get and create configmaps in this namespace
    - expression: >-
        !variables.tracksNewSecrets ||
        authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()
      reason: Forbidden
      message: spec.track.secrets shows when a Secret changes, so it needs the right to get secrets in this namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rolloutd-policy-rights
spec:
  policyName: rolloutd-policy-rights
  validationActions: [Deny]
---
# A user writes a RolloutRun's spec, to cancel, promote or retry it. The rest is the record of what has
# been judged, so it takes the right that a status subresource would.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rolloutd-run-records
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [rolloutd.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [rolloutruns]
  validations:
    - expression: >-
        authorizer.group('rolloutd.dev').resource('rolloutruns').subresource('status').namespace(request.namespace).check('patch').allowed() ||
        (oldObject != null && object.?status == oldObject.?status &&
        dyn(object).metadata.?labels == dyn(oldObject).metadata.?labels &&
        dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences)
      reason: Forbidden
      message: only rolloutd writes a RolloutRun's status, labels and owners; to steer the rollout, edit its spec or use rolloutd's commands
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rolloutd-run-records
spec:
  policyName: rolloutd-run-records
  validationActions: [Deny]
