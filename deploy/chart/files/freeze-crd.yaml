apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutfreezes.rolloutd.dev
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: rolloutd.dev
  scope: Cluster
  names: {kind: RolloutFreeze, plural: rolloutfreezes, singular: rolloutfreeze}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Until, type: string, jsonPath: .spec.until}
        - {name: By, type: string, jsonPath: .spec.by}
        - {name: Reason, type: string, jsonPath: .spec.reason}
        - {name: Lets through, type: string, jsonPath: .spec.letThrough.workload}
      schema:
        openAPIV3Schema:
          description: A freeze, or an exception to every freeze. `rolloutd freeze` and `rolloutd unfreeze` write it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [until, by, reason]
              properties:
                namespace: {type: string, maxLength: 63, description: "The namespace that it is for. Without this, it is for all."}
                until: {type: string, format: date-time, pattern: "^[0-9-]{10}T", description: When it ends.}
                by: {type: string, maxLength: 1000, description: Who has ordered it.}
                reason: {type: string, maxLength: 300, description: It is shown to whoever waits for a release.}
                letThrough:
                  description: With this, it freezes nothing, and lets one rollout through every freeze.
                  type: object
                  required: [workload, revision, template]
                  properties:
                    workload: {type: string, description: "Such as deployment/web."}
                    revision: {type: integer, minimum: 1, description: The number of the revision.}
                    template: {type: string, description: "Identifies the template, so that no other can take its place."}
