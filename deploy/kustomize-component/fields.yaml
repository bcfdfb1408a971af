# Where a DeploymentConfig and a RolloutPolicy have the fields that kustomize rewrites.

replicas:
  - kind: DeploymentConfig
    path: spec/replicas
    create: true

# kustomize finds the images of containers and init containers by itself.
images:
  - kind: DeploymentConfig
    path: spec/strategy/rollingParams/pre/execNewPod/steps[]/image
  - kind: DeploymentConfig
    path: spec/strategy/rollingParams/post/execNewPod/steps[]/image
  - kind: DeploymentConfig
    path: spec/strategy/recreateParams/pre/execNewPod/steps[]/image
  - kind: DeploymentConfig
    path: spec/strategy/recreateParams/mid/execNewPod/steps[]/image
  - kind: DeploymentConfig
    path: spec/strategy/recreateParams/post/execNewPod/steps[]/image
  - kind: DeploymentConfig
    path: spec/strategy/customParams/image
  - kind: RolloutPolicy
    path: spec/steps[]/hook/execNewPod/steps[]/image
  - kind: RolloutPolicy
    path: spec/hooks/pre/execNewPod/steps[]/image
  - kind: RolloutPolicy
    path: spec/hooks/mid/execNewPod/steps[]/image
  - kind: RolloutPolicy
    path: spec/hooks/post/execNewPod/steps[]/image

# Without these, a Service's selector gains a label that the config's pods lack.
commonLabels:
  - kind: DeploymentConfig
    path: spec/template/metadata/labels
    create: true
  # A config without a selector selects by its template's labels, so none is created.
  - kind: DeploymentConfig
    path: spec/selector

templateLabels:
  - kind: DeploymentConfig
    path: spec/template/metadata/labels
    create: true

commonAnnotations:
  - kind: DeploymentConfig
    path: spec/template/metadata/annotations
    create: true

nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - kind: DeploymentConfig
        path: spec/template/spec/volumes/configMap/name
      - kind: DeploymentConfig
        path: spec/template/spec/volumes/projected/sources/configMap/name
      - kind: DeploymentConfig
        path: spec/template/spec/containers/envFrom/configMapRef/name
      - kind: DeploymentConfig
        path: spec/template/spec/initContainers/envFrom/configMapRef/name
      - kind: DeploymentConfig
        path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/rollingParams/pre/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/rollingParams/pre/execNewPod/steps/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/rollingParams/post/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/rollingParams/post/execNewPod/steps/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/pre/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/pre/execNewPod/steps/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/mid/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/mid/execNewPod/steps/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/post/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/post/execNewPod/steps/env/valueFrom/configMapKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/customParams/environment/valueFrom/configMapKeyRef/name
      - kind: RolloutPolicy
        path: spec/steps/hook/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/pre/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/mid/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/post/execNewPod/env/valueFrom/configMapKeyRef/name
      - kind: RolloutPolicy
        path: spec/steps/hook/execNewPod/steps/env/valueFrom/configMapKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/pre/execNewPod/steps/env/valueFrom/configMapKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/mid/execNewPod/steps/env/valueFrom/configMapKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/post/execNewPod/steps/env/valueFrom/configMapKeyRef/name
  - kind: Secret
    version: v1
    fieldSpecs:
      - kind: DeploymentConfig
        path: spec/template/spec/imagePullSecrets/name
      - kind: DeploymentConfig
        path: spec/template/spec/volumes/secret/secretName
      - kind: DeploymentConfig
        path: spec/template/spec/volumes/projected/sources/secret/name
      - kind: DeploymentConfig
        path: spec/template/spec/containers/envFrom/secretRef/name
      - kind: DeploymentConfig
        path: spec/template/spec/initContainers/envFrom/secretRef/name
      - kind: DeploymentConfig
        path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/rollingParams/pre/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/rollingParams/pre/execNewPod/steps/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/rollingParams/post/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/rollingParams/post/execNewPod/steps/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/pre/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/pre/execNewPod/steps/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/mid/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/mid/execNewPod/steps/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/post/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/recreateParams/post/execNewPod/steps/env/valueFrom/secretKeyRef/name
      - kind: DeploymentConfig
        path: spec/strategy/customParams/environment/valueFrom/secretKeyRef/name
      - kind: RolloutPolicy
        path: spec/steps/hook/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/pre/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/mid/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/post/execNewPod/env/valueFrom/secretKeyRef/name
      - kind: RolloutPolicy
        path: spec/steps/hook/execNewPod/steps/env/valueFrom/secretKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/pre/execNewPod/steps/env/valueFrom/secretKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/mid/execNewPod/steps/env/valueFrom/secretKeyRef/name
      - kind: RolloutPolicy
        path: spec/hooks/post/execNewPod/steps/env/valueFrom/secretKeyRef/name
  - kind: ServiceAccount
    version: v1
    fieldSpecs:
      - kind: DeploymentConfig
        path: spec/template/spec/serviceAccountName
  - kind: PersistentVolumeClaim
    version: v1
    fieldSpecs:
      - kind: DeploymentConfig
        path: spec/template/spec/volumes/persistentVolumeClaim/claimName
  - kind: PriorityClass
    group: scheduling.k8s.io
    version: v1
    fieldSpecs:
      - kind: DeploymentConfig
        path: spec/template/spec/priorityClassName
  - kind: DeploymentConfig
    fieldSpecs:
      - kind: HorizontalPodAutoscaler
        path: spec/scaleTargetRef/name
  - kind: RolloutPolicy
    fieldSpecs:
      - kind: DeploymentConfig
        path: metadata/annotations/rolloutd.dev\/policy
      - kind: Deployment
        path: metadata/annotations/rolloutd.dev\/policy
