# A kind of its own, so that only a role which names it can read a log. Many accounts may read ConfigMaps.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: failurelogs.rolloutd.dev
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: rolloutd.dev
  scope: Namespaced
  names: {kind: FailureLog, plural: failurelogs, singular: failurelog}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Pod, type: string, jsonPath: .pod}
        - {name: Container, type: string, jsonPath: .container}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The last lines of the container that made a rollout fail. rolloutd logs shows them.
          type: object
          properties:
            pod: {type: string, description: The name of the pod.}
            container: {type: string, description: The name of the container.}
            log: {type: string, description: The end of its output.}
