# Generated from decisions/src/api by `make crd`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: deploymentconfigs.apps.openshift.io
spec:
  group: apps.openshift.io
  names:
    categories:
    - all
    kind: DeploymentConfig
    plural: deploymentconfigs
    shortNames:
    - dc
    singular: deploymentconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.latestVersion
      name: Revision
      type: integer
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Current
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Runs a set of pods, and rolls out a new revision of them when the template
          changes.
        properties:
          spec:
            description: The pods to run, and how and when to replace them.
            properties:
              minReadySeconds:
                default: 0
                description: How long a new pod must be ready before it counts as available.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              paused:
                default: false
                description: Holds new revisions back, and holds a running rollout where it is.
                type: boolean
              replicas:
                default: 1
                description: The number of pods to run.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              revisionHistoryLimit:
                default: 10
                description: How many old revisions to keep.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              selector:
                additionalProperties:
                  type: string
                description: Labels that the pods carry. Defaults to the template's labels.
                type: object
              strategy:
                default:
                  activeDeadlineSeconds: 21600
                  type: Rolling
                description: How a new revision replaces the old one.
                properties:
                  activeDeadlineSeconds:
                    default: 21600
                    description: How long a deployer or hook pod may run.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for deployer and hook pods.
                    type: object
                  customParams:
                    description: Your own deployer. It may accompany any type of strategy.
                    properties:
                      command:
                        description: Replaces the deployer's command.
                        items:
                          type: string
                        type: array
                      environment:
                        description: Added to the deployer's environment.
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              type: string
                            value:
                              description: Its value, in which $(NAME) stands for an earlier variable.
                              type: string
                            valueFrom:
                              description: Where its value comes from, as in a container.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        maxItems: 1000
                        type: array
                      image:
                        description: Replaces the deployer's image.
                        type: string
                    type: object
                  executor:
                    description: "Who runs the rollout: a deployer Pod, or the Controller itself. Defaults to the daemon's setting. With customParams it is always a pod."
                    enum:
                    - Pod
                    - Controller
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for deployer and hook pods.
                    type: object
                  recreateParams:
                    description: Settings of the Recreate strategy.
                    properties:
                      mid:
                        description: Runs while no pod of the application does.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      post:
                        description: Runs once every new pod is available.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      pre:
                        description: Runs before the old pods are stopped.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      timeoutSeconds:
                        description: >-
                          How long the rollout may wait for its deployer, or go without progress.
                          Defaults to 600; 0 means no limit.
                        format: int64
                        minimum: 0
                        type: integer
                    type: object
                  resources:
                    description: Requests and limits of the deployer pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rollingParams:
                    description: Settings of the Rolling strategy.
                    properties:
                      intervalSeconds:
                        description: Has no effect on the built-in deployer, which watches instead of polling.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      maxSurge:
                        description: How many pods may run above the desired number. A percentage rounds up.
                        maxLength: 7
                        maximum: 2147483647
                        minimum: 0
                        pattern: ^[0-9]+%$
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        description: How many of the desired pods may be unavailable. A percentage rounds down.
                        maxLength: 7
                        maximum: 2147483647
                        minimum: 0
                        pattern: ^[0-9]+%$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number of pods, or a percentage up to 100%
                          rule: type(self) == int || self.matches('^0*([0-9]{1,2}|100)%$')
                      post:
                        description: Runs once every new pod is available.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      pre:
                        description: Runs before any pod is replaced.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      timeoutSeconds:
                        description: >-
                          How long the rollout may wait for its deployer, or go without progress.
                          Defaults to 600; 0 means no limit.
                        format: int64
                        minimum: 0
                        type: integer
                      updatePeriodSeconds:
                        description: A pause between scaling steps. By default there is none.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                  type:
                    default: Rolling
                    description: >-
                      Rolling replaces pods a few at a time, Recreate stops all old pods first, and
                      Custom runs your own deployer.
                    enum:
                    - Rolling
                    - Recreate
                    - Custom
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .customParams
                  message: is required by the Custom strategy
                  rule: self.type != 'Custom' || has(self.customParams)
                - fieldPath: .rollingParams.maxUnavailable
                  message: may not be 0 when maxSurge is 0
                  rule: "!(self.type == 'Rolling' && has(self.rollingParams) && has(self.rollingParams.maxSurge) && string(self.rollingParams.maxSurge).matches('^0+%?$') && has(self.rollingParams.maxUnavailable) && string(self.rollingParams.maxUnavailable).matches('^0+%?$'))"
              template:
                description: The pod template, as in a Deployment.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              test:
                default: false
                description: Runs pods only during a rollout, and scales to zero after it.
                type: boolean
              triggers:
                default:
                - type: ConfigChange
                description: What starts a rollout. With an empty list, only a manual rollout does.
                items:
                  properties:
                    imageChangeParams:
                      description: The tag that an ImageChange trigger follows.
                      properties:
                        automatic:
                          description: Whether a move of the tag starts a rollout by itself.
                          type: boolean
                        containerNames:
                          description: The containers that take the image.
                          items:
                            type: string
                          type: array
                        from:
                          description: Names an image stream tag.
                          properties:
                            apiVersion:
                              type: string
                            kind:
                              type: string
                            name:
                              maxLength: 600
                              type: string
                            namespace:
                              type: string
                          type: object
                        lastTriggeredImage:
                          description: >-
                            An image in the template that came from this trigger, and so is no placeholder.
                            OpenShift and an undo set it.
                          type: string
                      type: object
                    type:
                      description: >-
                        ConfigChange fires when the template changes, ImageChange when an image stream
                        tag moves.
                      enum:
                      - ConfigChange
                      - ImageChange
                      type: string
                  required:
                  - type
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .imageChangeParams
                    message: is required by an ImageChange trigger
                    rule: self.type != 'ImageChange' || has(self.imageChangeParams)
                  - fieldPath: .imageChangeParams.from
                    message: must name the tag that an ImageChange trigger follows
                    rule: >-
                      self.type != 'ImageChange' || !has(self.imageChangeParams) ||
                      has(self.imageChangeParams.from)
                maxItems: 100
                type: array
            required:
            - template
            type: object
            x-kubernetes-validations:
            - fieldPath: .minReadySeconds
              message: >-
                must be less than strategy.rollingParams.timeoutSeconds, or no pod could become
                available in time
              rule: >-
                self.strategy.type != 'Rolling' ||
                self.strategy.?rollingParams.?timeoutSeconds.orValue(600) == 0 || self.minReadySeconds <
                self.strategy.?rollingParams.?timeoutSeconds.orValue(600)
            - fieldPath: .minReadySeconds
              message: >-
                must be less than strategy.recreateParams.timeoutSeconds, or no pod could
                become available in time
              rule: >-
                self.strategy.type != 'Recreate' ||
                self.strategy.?recreateParams.?timeoutSeconds.orValue(600) == 0 || self.minReadySeconds <
                self.strategy.?recreateParams.?timeoutSeconds.orValue(600)
          status:
            default:
              observedGeneration: -1
            description: What rolloutd last observed.
            properties:
              availableReplicas:
                default: 0
                description: Pods that have been ready for minReadySeconds.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              conditions:
                description: >-
                  Available says whether the application serves, and Progressing how the newest
                  rollout is going. Ready, Reconciling and Stalled give the state to tools that
                  wait, such as Helm.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              details:
                description: What started the newest revision.
                properties:
                  causes:
                    items:
                      properties:
                        imageTrigger:
                          properties:
                            from:
                              description: Names an image stream tag.
                              properties:
                                apiVersion:
                                  type: string
                                kind:
                                  type: string
                                name:
                                  maxLength: 600
                                  type: string
                                namespace:
                                  type: string
                              type: object
                          required:
                          - from
                          type: object
                        type:
                          enum:
                          - ConfigChange
                          - ImageChange
                          - Manual
                          type: string
                      required:
                      - type
                      type: object
                    type: array
                  message:
                    type: string
                type: object
              dueSince:
                description: >-
                  When the daemon saw the change for which a revision is due. That revision waits
                  a moment, in case its policy, or a workload that it comes after, is changed too.
                format: date-time
                type: string
              fault:
                description: While it is Degraded, a short name for the cause, such as exit/CONTAINER/CODE.
                type: string
              images:
                description: >-
                  What each image trigger has resolved. These images go into revisions, and never
                  into the spec.
                items:
                  properties:
                    container:
                      default: ""
                      type: string
                    image:
                      description: >-
                        What the container gets in place of the image in the spec. Absent if it gets
                        none.
                      type: string
                    message:
                      description: What is awaited, if anything.
                      type: string
                    missing:
                      description: >-
                        Whether the container has no image to run, and no registry is being asked for
                        one. A manual rollout is then refused.
                      type: boolean
                    tag:
                      default: ""
                      description: >-
                        Empty if the container's trigger has been removed, and it keeps the image that
                        it had.
                      type: string
                    tagImage:
                      description: What the tag points to. Absent while it has no image.
                      type: string
                  type: object
                type: array
              latestVersion:
                default: 0
                description: The number of the newest revision. Raising it by one starts a manual rollout.
                format: int64
                minimum: 0
                type: integer
              message:
                description: Why the config is in that state.
                type: string
              observedGeneration:
                default: 0
                description: The generation of the spec that the conditions describe.
                format: int64
                type: integer
              phase:
                description: The phase of the newest revision's rollout.
                enum:
                - New
                - Pending
                - Running
                - Complete
                - Failed
                type: string
              policy:
                description: >-
                  Present if the config has a RolloutPolicy, or its newest rollout is still going
                  by one.
                properties:
                  bypasses:
                    description: The user's own Services and routes whose requests ignore the weights.
                    items:
                      type: string
                    type: array
                  name:
                    default: ""
                    description: The name of the policy.
                    type: string
                  observedGeneration:
                    description: The generation of the policy for which those were last looked for.
                    format: int64
                    type: integer
                  step:
                    description: During a rollout, the number of its current step, from 1.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  steps:
                    description: During a rollout, how many steps it has.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  waiting:
                    description: >-
                      Present while the policy is not ready, for a cause that normally passes by
                      itself.
                    properties:
                      for:
                        description: What has yet to be created, or to answer.
                        enum:
                        - Policy
                        - TrackedObject
                        - Service
                        - Route
                        - Gateway
                        - RouteChange
                        type: string
                      since:
                        format: date-time
                        type: string
                    required:
                    - for
                    - since
                    type: object
                  weight:
                    description: >-
                      During a rollout, the percentage of the traffic that is meant for the new
                      revision.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
              readyReplicas:
                default: 0
                description: Pods that are ready.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              refusedTemplate:
                description: >-
                  Present while the spec has a template that failed, was cancelled or was undone.
                  Only a manual rollout or a retry lets it out again.
                properties:
                  hash:
                    default: ""
                    description: Identifies the template, in case that revision is deleted.
                    type: string
                  latestVersion:
                    default: 0
                    description: The number of the newest revision since then.
                    format: int64
                    minimum: 0
                    type: integer
                  revision:
                    default: 0
                    description: The number of the revision that had it.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              replicas:
                default: 0
                description: Pods of all revisions.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              selector:
                description: >-
                  The label selector of the pods, for autoscalers. While a policy runs more pods
                  than replicas, it names one revision.
                type: string
              skipHooksOf:
                description: >-
                  The number of a revision that a manual rollout has asked for without its hooks,
                  until that revision exists.
                format: int64
                minimum: 0
                type: integer
              state:
                description: "How the config stands: Healthy, Progressing, Paused, Blocked, Failed, Cancelled or Degraded."
                type: string
              stateSince:
                description: When the state last changed.
                format: date-time
                type: string
              streak:
                description: >-
                  The revisions that have followed one another with no edit between them. A long
                  run of them is taken for a loop, and is slowed down.
                properties:
                  first:
                    description: The number of the first of them.
                    format: int64
                    minimum: 0
                    type: integer
                  generation:
                    description: The config's generation. A new one ends the streak, unless it changes replicas.
                    format: int64
                    type: integer
                  last:
                    description: The number of the last.
                    format: int64
                    minimum: 0
                    type: integer
                  lastCreated:
                    description: When the last was created.
                    format: date-time
                    type: string
                  replicas:
                    description: The config's replicas at that generation.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                required:
                - first
                - last
                - lastCreated
                - generation
                - replicas
                type: object
              tracked:
                description: >-
                  Present if the policy tracks ConfigMaps or Secrets, or did when the newest
                  revision was made.
                properties:
                  changed:
                    default: []
                    description: Those that differ from what the newest revision has.
                    items:
                      type: string
                    type: array
                  objects:
                    default: []
                    description: The policy itself, and each object that it tracks.
                    items:
                      properties:
                        digest:
                          description: >-
                            Changes when its content does. For a Secret it is made with a key that only the
                            daemon has.
                          type: string
                        kind:
                          default: ""
                          type: string
                        name:
                          default: ""
                          type: string
                        resourceVersion:
                          default: ""
                          description: Empty if it does not exist.
                          type: string
                      type: object
                    type: array
                  settling:
                    description: >-
                      Present while a revision is due. It waits until changes have stopped for a
                      moment.
                    properties:
                      changedAt:
                        description: When the last was seen.
                        format: date-time
                        type: string
                      since:
                        description: When the first of these changes was seen.
                        format: date-time
                        type: string
                    required:
                    - since
                    - changedAt
                    type: object
                type: object
              unavailableReplicas:
                default: 0
                description: Pods that are wanted and not available.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              updatedReplicas:
                default: 0
                description: Pods of the newest revision.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              warnings:
                description: >-
                  The API server's warnings about the newest revision's template, such as an
                  unknown field.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name may have at most 58 characters, because NAME-REVISION is used as
            a label value
          rule: self.metadata.name.size() <= 58
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.latestVersion
      name: Revision
      type: integer
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Current
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1direct
    schema:
      openAPIV3Schema:
        description: >-
          Runs a set of pods, and rolls out a new revision of them when the template
          changes.
        properties:
          spec:
            description: The pods to run, and how and when to replace them.
            properties:
              minReadySeconds:
                default: 0
                description: How long a new pod must be ready before it counts as available.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              paused:
                default: false
                description: Holds new revisions back, and holds a running rollout where it is.
                type: boolean
              replicas:
                default: 1
                description: The number of pods to run.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              revisionHistoryLimit:
                default: 10
                description: How many old revisions to keep.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              selector:
                additionalProperties:
                  type: string
                description: Labels that the pods carry. Defaults to the template's labels.
                type: object
              strategy:
                default:
                  activeDeadlineSeconds: 21600
                  type: Rolling
                description: How a new revision replaces the old one.
                properties:
                  activeDeadlineSeconds:
                    default: 21600
                    description: How long a deployer or hook pod may run.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for deployer and hook pods.
                    type: object
                  customParams:
                    description: Your own deployer. It may accompany any type of strategy.
                    properties:
                      command:
                        description: Replaces the deployer's command.
                        items:
                          type: string
                        type: array
                      environment:
                        description: Added to the deployer's environment.
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              type: string
                            value:
                              description: Its value, in which $(NAME) stands for an earlier variable.
                              type: string
                            valueFrom:
                              description: Where its value comes from, as in a container.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        maxItems: 1000
                        type: array
                      image:
                        description: Replaces the deployer's image.
                        type: string
                    type: object
                  executor:
                    description: "Who runs the rollout: a deployer Pod, or the Controller itself. Defaults to the daemon's setting. With customParams it is always a pod."
                    enum:
                    - Pod
                    - Controller
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for deployer and hook pods.
                    type: object
                  recreateParams:
                    description: Settings of the Recreate strategy.
                    properties:
                      mid:
                        description: Runs while no pod of the application does.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      post:
                        description: Runs once every new pod is available.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      pre:
                        description: Runs before the old pods are stopped.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      timeoutSeconds:
                        description: >-
                          How long the rollout may wait for its deployer, or go without progress.
                          Defaults to 600; 0 means no limit.
                        format: int64
                        minimum: 0
                        type: integer
                    type: object
                  resources:
                    description: Requests and limits of the deployer pod.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rollingParams:
                    description: Settings of the Rolling strategy.
                    properties:
                      intervalSeconds:
                        description: Has no effect on the built-in deployer, which watches instead of polling.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      maxSurge:
                        description: How many pods may run above the desired number. A percentage rounds up.
                        maxLength: 7
                        maximum: 2147483647
                        minimum: 0
                        pattern: ^[0-9]+%$
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        description: How many of the desired pods may be unavailable. A percentage rounds down.
                        maxLength: 7
                        maximum: 2147483647
                        minimum: 0
                        pattern: ^[0-9]+%$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number of pods, or a percentage up to 100%
                          rule: type(self) == int || self.matches('^0*([0-9]{1,2}|100)%$')
                      post:
                        description: Runs once every new pod is available.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      pre:
                        description: Runs before any pod is replaced.
                        properties:
                          execNewPod:
                            description: >-
                              Runs a command in a new pod that is modelled on one of the template's
                              containers.
                            properties:
                              command:
                                default:
                                - (steps)
                                description: >-
                                  The command and its arguments. Give either this or steps. Beside steps it is
                                  stored as ["(steps)"], because `oc describe` crashes on a hook without a command.
                                items:
                                  type: string
                                maxItems: 1000
                                minItems: 1
                                type: array
                              containerName:
                                description: The container to model the hook on. Defaults to a sole container.
                                type: string
                              env:
                                description: Merged into the container's environment, in order. These values win.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value, in which $(NAME) stands for an earlier variable.
                                      type: string
                                    valueFrom:
                                      description: Where its value comes from, as in a container.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                maxItems: 1000
                                type: array
                              indexed:
                                description: >-
                                  Runs the hook once per index, as an Indexed Job. Each pod finds its index in
                                  JOB_COMPLETION_INDEX.
                                properties:
                                  backoffLimitPerIndex:
                                    description: >-
                                      How often a failed index is run again. Defaults to 0, or to no limit under
                                      Retry.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  completions:
                                    description: The number of indexes.
                                    format: int32
                                    maximum: 100000
                                    minimum: 1
                                    type: integer
                                  parallelism:
                                    description: How many indexes run at once. Defaults to 1.
                                    format: int32
                                    maximum: 10000
                                    minimum: 1
                                    type: integer
                                required:
                                - completions
                                type: object
                              sidecars:
                                description: "Native sidecars of the template to run beside the hook, such as a database's proxy. They are init containers with restartPolicy: Always."
                                items:
                                  type: string
                                maxItems: 50
                                type: array
                              steps:
                                description: Commands that run in order in one pod, and stop at the first failure.
                                items:
                                  properties:
                                    command:
                                      description: The command and its arguments.
                                      items:
                                        type: string
                                      maxItems: 1000
                                      minItems: 1
                                      type: array
                                    env:
                                      description: Merged into the hook's environment, in order. These values win.
                                      items:
                                        properties:
                                          name:
                                            description: The variable's name.
                                            type: string
                                          value:
                                            description: Its value, in which $(NAME) stands for an earlier variable.
                                            type: string
                                          valueFrom:
                                            description: Where its value comes from, as in a container.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - name
                                        type: object
                                      maxItems: 1000
                                      type: array
                                    image:
                                      description: Defaults to the container's image.
                                      minLength: 1
                                      type: string
                                    name:
                                      description: Its container is step-NAME, or step-unnamed-INDEX without a name.
                                      maxLength: 58
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - command
                                  type: object
                                maxItems: 50
                                minItems: 1
                                type: array
                              volumes:
                                description: The template's volumes to mount.
                                items:
                                  type: string
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of command and steps
                              rule: >-
                                has(self.steps) == (!has(self.command) || (self.command.size() == 1 &&
                                self.command[0] == '(steps)'))
                          failurePolicy:
                            description: "If the hook fails: Abort fails the rollout, Retry runs the hook again, and Ignore goes on."
                            pattern: ^(?i)(Abort|Retry|Ignore)$
                            type: string
                          tagImages:
                            description: Points image stream tags at the images of this revision.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged. Defaults to a sole container.
                                  type: string
                                to:
                                  description: Names an image stream tag.
                                  properties:
                                    apiVersion:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      maxLength: 600
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                              required:
                              - to
                              type: object
                            maxItems: 100
                            type: array
                        required:
                        - failurePolicy
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of execNewPod and tagImages
                          rule: has(self.execNewPod) != (has(self.tagImages) && self.tagImages.size() > 0)
                      timeoutSeconds:
                        description: >-
                          How long the rollout may wait for its deployer, or go without progress.
                          Defaults to 600; 0 means no limit.
                        format: int64
                        minimum: 0
                        type: integer
                      updatePeriodSeconds:
                        description: A pause between scaling steps. By default there is none.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                  type:
                    default: Rolling
                    description: >-
                      Rolling replaces pods a few at a time, Recreate stops all old pods first, and
                      Custom runs your own deployer.
                    enum:
                    - Rolling
                    - Recreate
                    - Custom
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .customParams
                  message: is required by the Custom strategy
                  rule: self.type != 'Custom' || has(self.customParams)
                - fieldPath: .rollingParams.maxUnavailable
                  message: may not be 0 when maxSurge is 0
                  rule: "!(self.type == 'Rolling' && has(self.rollingParams) && has(self.rollingParams.maxSurge) && string(self.rollingParams.maxSurge).matches('^0+%?$') && has(self.rollingParams.maxUnavailable) && string(self.rollingParams.maxUnavailable).matches('^0+%?$'))"
              template:
                description: The pod template, as in a Deployment.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              test:
                default: false
                description: Runs pods only during a rollout, and scales to zero after it.
                type: boolean
              triggers:
                default:
                - type: ConfigChange
                description: What starts a rollout. With an empty list, only a manual rollout does.
                items:
                  properties:
                    imageChangeParams:
                      description: The tag that an ImageChange trigger follows.
                      properties:
                        automatic:
                          description: Whether a move of the tag starts a rollout by itself.
                          type: boolean
                        containerNames:
                          description: The containers that take the image.
                          items:
                            type: string
                          type: array
                        from:
                          description: Names an image stream tag.
                          properties:
                            apiVersion:
                              type: string
                            kind:
                              type: string
                            name:
                              maxLength: 600
                              type: string
                            namespace:
                              type: string
                          type: object
                        lastTriggeredImage:
                          description: >-
                            An image in the template that came from this trigger, and so is no placeholder.
                            OpenShift and an undo set it.
                          type: string
                      type: object
                    type:
                      description: >-
                        ConfigChange fires when the template changes, ImageChange when an image stream
                        tag moves.
                      enum:
                      - ConfigChange
                      - ImageChange
                      type: string
                  required:
                  - type
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .imageChangeParams
                    message: is required by an ImageChange trigger
                    rule: self.type != 'ImageChange' || has(self.imageChangeParams)
                  - fieldPath: .imageChangeParams.from
                    message: must name the tag that an ImageChange trigger follows
                    rule: >-
                      self.type != 'ImageChange' || !has(self.imageChangeParams) ||
                      has(self.imageChangeParams.from)
                maxItems: 100
                type: array
            required:
            - template
            type: object
            x-kubernetes-validations:
            - fieldPath: .minReadySeconds
              message: >-
                must be less than strategy.rollingParams.timeoutSeconds, or no pod could become
                available in time
              rule: >-
                self.strategy.type != 'Rolling' ||
                self.strategy.?rollingParams.?timeoutSeconds.orValue(600) == 0 || self.minReadySeconds <
                self.strategy.?rollingParams.?timeoutSeconds.orValue(600)
            - fieldPath: .minReadySeconds
              message: >-
                must be less than strategy.recreateParams.timeoutSeconds, or no pod could
                become available in time
              rule: >-
                self.strategy.type != 'Recreate' ||
                self.strategy.?recreateParams.?timeoutSeconds.orValue(600) == 0 || self.minReadySeconds <
                self.strategy.?recreateParams.?timeoutSeconds.orValue(600)
          status:
            default:
              observedGeneration: -1
            description: What rolloutd last observed.
            properties:
              availableReplicas:
                default: 0
                description: Pods that have been ready for minReadySeconds.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              conditions:
                description: >-
                  Available says whether the application serves, and Progressing how the newest
                  rollout is going. Ready, Reconciling and Stalled give the state to tools that
                  wait, such as Helm.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              details:
                description: What started the newest revision.
                properties:
                  causes:
                    items:
                      properties:
                        imageTrigger:
                          properties:
                            from:
                              description: Names an image stream tag.
                              properties:
                                apiVersion:
                                  type: string
                                kind:
                                  type: string
                                name:
                                  maxLength: 600
                                  type: string
                                namespace:
                                  type: string
                              type: object
                          required:
                          - from
                          type: object
                        type:
                          enum:
                          - ConfigChange
                          - ImageChange
                          - Manual
                          type: string
                      required:
                      - type
                      type: object
                    type: array
                  message:
                    type: string
                type: object
              dueSince:
                description: >-
                  When the daemon saw the change for which a revision is due. That revision waits
                  a moment, in case its policy, or a workload that it comes after, is changed too.
                format: date-time
                type: string
              fault:
                description: While it is Degraded, a short name for the cause, such as exit/CONTAINER/CODE.
                type: string
              images:
                description: >-
                  What each image trigger has resolved. These images go into revisions, and never
                  into the spec.
                items:
                  properties:
                    container:
                      default: ""
                      type: string
                    image:
                      description: >-
                        What the container gets in place of the image in the spec. Absent if it gets
                        none.
                      type: string
                    message:
                      description: What is awaited, if anything.
                      type: string
                    missing:
                      description: >-
                        Whether the container has no image to run, and no registry is being asked for
                        one. A manual rollout is then refused.
                      type: boolean
                    tag:
                      default: ""
                      description: >-
                        Empty if the container's trigger has been removed, and it keeps the image that
                        it had.
                      type: string
                    tagImage:
                      description: What the tag points to. Absent while it has no image.
                      type: string
                  type: object
                type: array
              latestVersion:
                default: 0
                description: The number of the newest revision. Raising it by one starts a manual rollout.
                format: int64
                minimum: 0
                type: integer
              message:
                description: Why the config is in that state.
                type: string
              observedGeneration:
                default: 0
                description: The generation of the spec that the conditions describe.
                format: int64
                type: integer
              phase:
                description: The phase of the newest revision's rollout.
                enum:
                - New
                - Pending
                - Running
                - Complete
                - Failed
                type: string
              policy:
                description: >-
                  Present if the config has a RolloutPolicy, or its newest rollout is still going
                  by one.
                properties:
                  bypasses:
                    description: The user's own Services and routes whose requests ignore the weights.
                    items:
                      type: string
                    type: array
                  name:
                    default: ""
                    description: The name of the policy.
                    type: string
                  observedGeneration:
                    description: The generation of the policy for which those were last looked for.
                    format: int64
                    type: integer
                  step:
                    description: During a rollout, the number of its current step, from 1.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  steps:
                    description: During a rollout, how many steps it has.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  waiting:
                    description: >-
                      Present while the policy is not ready, for a cause that normally passes by
                      itself.
                    properties:
                      for:
                        description: What has yet to be created, or to answer.
                        enum:
                        - Policy
                        - TrackedObject
                        - Service
                        - Route
                        - Gateway
                        - RouteChange
                        type: string
                      since:
                        format: date-time
                        type: string
                    required:
                    - for
                    - since
                    type: object
                  weight:
                    description: >-
                      During a rollout, the percentage of the traffic that is meant for the new
                      revision.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
              readyReplicas:
                default: 0
                description: Pods that are ready.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              refusedTemplate:
                description: >-
                  Present while the spec has a template that failed, was cancelled or was undone.
                  Only a manual rollout or a retry lets it out again.
                properties:
                  hash:
                    default: ""
                    description: Identifies the template, in case that revision is deleted.
                    type: string
                  latestVersion:
                    default: 0
                    description: The number of the newest revision since then.
                    format: int64
                    minimum: 0
                    type: integer
                  revision:
                    default: 0
                    description: The number of the revision that had it.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              replicas:
                default: 0
                description: Pods of all revisions.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              selector:
                description: >-
                  The label selector of the pods, for autoscalers. While a policy runs more pods
                  than replicas, it names one revision.
                type: string
              skipHooksOf:
                description: >-
                  The number of a revision that a manual rollout has asked for without its hooks,
                  until that revision exists.
                format: int64
                minimum: 0
                type: integer
              state:
                description: "How the config stands: Healthy, Progressing, Paused, Blocked, Failed, Cancelled or Degraded."
                type: string
              stateSince:
                description: When the state last changed.
                format: date-time
                type: string
              streak:
                description: >-
                  The revisions that have followed one another with no edit between them. A long
                  run of them is taken for a loop, and is slowed down.
                properties:
                  first:
                    description: The number of the first of them.
                    format: int64
                    minimum: 0
                    type: integer
                  generation:
                    description: The config's generation. A new one ends the streak, unless it changes replicas.
                    format: int64
                    type: integer
                  last:
                    description: The number of the last.
                    format: int64
                    minimum: 0
                    type: integer
                  lastCreated:
                    description: When the last was created.
                    format: date-time
                    type: string
                  replicas:
                    description: The config's replicas at that generation.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                required:
                - first
                - last
                - lastCreated
                - generation
                - replicas
                type: object
              tracked:
                description: >-
                  Present if the policy tracks ConfigMaps or Secrets, or did when the newest
                  revision was made.
                properties:
                  changed:
                    default: []
                    description: Those that differ from what the newest revision has.
                    items:
                      type: string
                    type: array
                  objects:
                    default: []
                    description: The policy itself, and each object that it tracks.
                    items:
                      properties:
                        digest:
                          description: >-
                            Changes when its content does. For a Secret it is made with a key that only the
                            daemon has.
                          type: string
                        kind:
                          default: ""
                          type: string
                        name:
                          default: ""
                          type: string
                        resourceVersion:
                          default: ""
                          description: Empty if it does not exist.
                          type: string
                      type: object
                    type: array
                  settling:
                    description: >-
                      Present while a revision is due. It waits until changes have stopped for a
                      moment.
                    properties:
                      changedAt:
                        description: When the last was seen.
                        format: date-time
                        type: string
                      since:
                        description: When the first of these changes was seen.
                        format: date-time
                        type: string
                    required:
                    - since
                    - changedAt
                    type: object
                type: object
              unavailableReplicas:
                default: 0
                description: Pods that are wanted and not available.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              updatedReplicas:
                default: 0
                description: Pods of the newest revision.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              warnings:
                description: >-
                  The API server's warnings about the newest revision's template, such as an
                  unknown field.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name may have at most 58 characters, because NAME-REVISION is used as
            a label value
          rule: self.metadata.name.size() <= 58
    served: true
    storage: false
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
