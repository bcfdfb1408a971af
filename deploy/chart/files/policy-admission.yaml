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
        resources: [rolloutpolicies, clusterrolloutpolicies]
  variables:
    # A ClusterRolloutPolicy has no namespace, so its writer needs each right in all of them.
    - name: where
      expression: request.?namespace.orValue('')
    # An edit that leaves the traffic as it was asks for nothing new.
    - name: hasNewTraffic
      expression: >-
        has(object.spec.traffic) &&
        (oldObject == null || !has(oldObject.spec.traffic) || oldObject.spec.traffic != object.spec.traffic)
    - name: hasNewHooks
      expression: >-
        (has(object.spec.steps) && object.spec.steps.exists(step, has(step.hook) &&
        (oldObject == null || !has(oldObject.spec.steps) || !(step in oldObject.spec.steps)))) ||
        (has(object.spec.hooks) &&
        (oldObject == null || !has(oldObject.spec.hooks) || oldObject.spec.hooks != object.spec.hooks))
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
        authorizer.group('').resource('services').namespace(variables.where).check(verb).allowed())
      reason: Forbidden
      message: spec.traffic has rolloutd write Services, so it needs the right to create and patch services in this namespace
    - expression: >-
        !variables.hasNewTraffic || !has(object.spec.traffic.route) || ['create', 'patch'].all(verb,
        authorizer.group('gateway.networking.k8s.io').resource('httproutes').namespace(variables.where).check(verb).allowed())
      reason: Forbidden
      message: spec.traffic.route has rolloutd write an HTTPRoute, so it needs the right to create and patch httproutes in this namespace
    - expression: >-
        !variables.hasNewHooks ||
        authorizer.group('apps.openshift.io').resource('deploymentconfigs').namespace(variables.where).check('patch').allowed()
      reason: Forbidden
      message: a hook runs as the application does, so it needs the right to patch deploymentconfigs in this namespace
    - expression: >-
        !variables.hasNewHooks ||
        authorizer.group('apps').resource('deployments').namespace(variables.where).check('patch').allowed()
      reason: Forbidden
      message: a hook runs as the application does, so it needs the right to patch deployments in this namespace
    - expression: >-
        !variables.tracksNewConfigMaps || ['get', 'create'].all(verb,
        authorizer.group('').resource('configmaps').namespace(variables.where).check(verb).allowed())
      reason: Forbidden
      message: spec.track.configMaps has rolloutd copy ConfigMaps, so it needs the right to get and create configmaps in this namespace
    - expression: >-
        !variables.tracksNewSecrets ||
        authorizer.group('').resource('secrets').namespace(variables.where).check('get').allowed()
      reason: Forbidden
      message: spec.track.secrets shows when a Secret changes, so it needs the right to get secrets in this namespace
    - expression: >-
        dyn(object).spec.?notify.orValue([]).all(it,
        (oldObject != null && it in dyn(oldObject).spec.?notify.orValue([])) ||
        authorizer.group('').resource('secrets').namespace(variables.where).name(it.secret).check('get').allowed())
      reason: Forbidden
      message: spec.notify sends messages to the address in a Secret, so it needs the right to get that Secret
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
  matchConditions:
    # An administrator has the daemon's right too, and is still held to the approvers when promoting.
    - name: is-a-users-write
      expression: >-
        !authorizer.group('rolloutd.dev').resource('rolloutruns').subresource('status').namespace(request.namespace).check('patch').allowed() ||
        (oldObject != null && dyn(object).spec.?promote.hasValue() && dyn(object).spec.?promote != dyn(oldObject).spec.?promote)
  variables:
    - name: spec
      expression: dyn(object).spec
    - name: before
      expression: "oldObject == null ? dyn({}) : dyn(oldObject).spec"
    - name: promotes
      expression: variables.spec.?promote != variables.before.?promote
    # The steps that the promotion would pass, and whose approvers do not include the caller.
    - name: refused
      expression: >-
        !variables.spec.?promote.hasValue() ? [] : dyn(object).?status.?approvers.orValue([]).filter(it,
        (type(variables.spec.promote.passes) == string || variables.spec.promote.passes.?step.orValue(0) == it.step) &&
        !(request.userInfo.username in it.?users.orValue([])) &&
        !it.?groups.orValue([]).exists(group, group in variables.spec.promote.?groups.orValue([])))
  validations:
    - expression: >-
        !variables.promotes || variables.spec.?promote.?by.orValue('') == request.userInfo.username
      reason: Forbidden
      messageExpression: >-
        'spec.promote.by has to be your own name, which is ' + request.userInfo.username
    - expression: >-
        !variables.promotes || variables.spec.?promote.?groups.orValue([]).all(it, it in request.userInfo.groups)
      reason: Forbidden
      message: spec.promote.groups may have only groups that you are in
    - expression: >-
        !variables.promotes || !variables.spec.?promote.hasValue() || variables.spec.promote.passes == 'allSteps' ||
        (type(variables.spec.promote.passes) == map && variables.spec.promote.passes.size() == 1 &&
        variables.spec.promote.passes.?step.optMap(it, type(it) == int && it > 0).orValue(false))
      reason: Forbidden
      message: "spec.promote.passes has to be allSteps, or such as {step: 2}"
    - expression: "!variables.promotes || variables.refused.size() == 0"
      reason: Forbidden
      message: you are not one of this rollout's approvers, which are in its status
      messageExpression: >-
        request.userInfo.username + ' may not approve step ' + string(variables.refused[0].step) + '; its approvers are ' +
        (variables.refused[0].?users.orValue([]) + variables.refused[0].?groups.orValue([]).map(it, 'the group ' + it)).join(', ')
    - expression: >-
        variables.before.?notes.orValue([]).all(it, it in variables.spec.?notes.orValue([])) &&
        variables.spec.?notes.orValue([]).all(it, it.by == request.userInfo.username || it in variables.before.?notes.orValue([]))
      reason: Forbidden
      messageExpression: >-
        'you may only add to spec.notes, and only in your own name, which is ' + request.userInfo.username
    - expression: >-
        oldObject != null && object.?status == oldObject.?status &&
        dyn(object).metadata.?labels == dyn(oldObject).metadata.?labels &&
        dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences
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
