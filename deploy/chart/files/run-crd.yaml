# It has no status subresource, so that a backup restores its records. The admission policy
# rolloutd-run-records keeps users from writing them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutruns.rolloutd.dev
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: rolloutd.dev
  scope: Namespaced
  names: {kind: RolloutRun, plural: rolloutruns, singular: rolloutrun, shortNames: [ror]}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Step, type: string, jsonPath: .status.step}
        - {name: Weight, type: integer, jsonPath: .status.weight}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Cause, type: string, jsonPath: .status.cause.message, priority: 1}
        - {name: Reason, type: string, jsonPath: .status.reason, priority: 1}
      schema:
        openAPIV3Schema:
          description: One rollout of a guarded Deployment, or the timeline of one of a config's rollouts.
          type: object
          properties:
            spec:
              description: What users ask of the rollout. rolloutd's commands write it.
              type: object
              default: {}
              properties:
                cancel: {type: boolean, description: "Stops the rollout, and returns to the last good revision."}
                tryGates: {type: boolean, description: Asks for the policy's gates to be tried on this revision's pods.}
                promote:
                  description: An approval. It passes only what it names.
                  type: object
                  required: [retries, passes]
                  properties:
                    retries: {type: integer, minimum: 0, maximum: 1000000, description: How many attempts came before the one that it is for.}
                    passes:
                      description: Either allSteps, or an object whose field step has the number of a step.
                      x-kubernetes-preserve-unknown-fields: true
                    by: {type: string, maxLength: 1000, description: "Your name, as `kubectl auth whoami` prints it. The API server checks it."}
                    reason: {type: string, maxLength: 300, description: It is kept in the timeline.}
                    groups:
                      description: Those of your groups that make you an approver. The API server checks them.
                      type: array
                      maxItems: 100
                      items: {type: string, maxLength: 253}
                notes:
                  description: Who has asked for what, and why. rolloutd moves each into the timeline.
                  type: array
                  maxItems: 20
                  items:
                    type: object
                    required: [asked, by]
                    properties:
                      asked: {type: string, enum: [Cancel, Retry, Undo, Latest, TrialMessage]}
                      by: {type: string, maxLength: 1000, description: "Your name, as `kubectl auth whoami` prints it. The API server checks it."}
                      reason: {type: string, maxLength: 300, description: It is kept in the timeline.}
                retry:
                  description: Asks for another attempt after a failure.
                  type: object
                  required: [retries]
                  properties:
                    retries: {type: integer, minimum: 0, maximum: 1000000, description: How many attempts came before the one that has failed.}
                    skipHooks: {type: boolean, description: The next attempt runs no hooks.}
            status:
              description: The rollout's records. Only rolloutd writes them.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                phase: {type: string, description: "New, Running, Complete or Failed."}
                reason: {type: string, description: Why it failed.}
                step: {type: string, description: "The current step and the number of steps, such as 2/4."}
                weight: {type: integer, description: The percentage of the traffic that is meant for the new pods.}
                desired: {type: integer, description: "The Deployment's replicas, until the rollout is Complete."}
                podTemplateHash: {type: string, description: The label pod-template-hash of its ReplicaSet.}
