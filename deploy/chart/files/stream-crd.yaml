# Generated from decisions/src/api by `make crd`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: imagestreams.image.openshift.io
spec:
  group: image.openshift.io
  names:
    categories:
    - all
    kind: ImageStream
    plural: imagestreams
    shortNames:
    - is
    singular: imagestream
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.tags[0].tag
      name: First tag
      type: string
    - jsonPath: .status.tags[0].items[0].dockerImageReference
      name: Image
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          A set of tags, each of which points to an image. Moving a tag can start a
          rollout.
        properties:
          spec:
            description: The tags of the stream, and where each takes its image from.
            properties:
              dockerImageRepository:
                description: A repository in which tags that have no source of their own are looked up.
                maxLength: 600
                type: string
              lookupPolicy:
                description: "Has no effect: a pod's image is never looked up in a stream by its name alone."
                properties:
                  local:
                    default: false
                    type: boolean
                type: object
              tags:
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      type: object
                    from:
                      description: >-
                        A DockerImage, an ImageStreamTag or an ImageStreamImage (STREAM@DIGEST). A tag
                        of the same stream is followed. One of another stream is copied once, unless this
                        tag is scheduled.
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
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - fieldPath: .kind
                        message: must be DockerImage, ImageStreamTag or ImageStreamImage
                        rule: >-
                          self.?kind.orValue('') in ['', 'DockerImage', 'ImageStreamTag',
                          'ImageStreamImage']
                    generation:
                      description: Changing this has the image imported again.
                      format: int64
                      type: integer
                    importPolicy:
                      properties:
                        importMode:
                          description: "Has no effect: a multi-platform image always keeps all of its platforms."
                          type: string
                        insecure:
                          description: "Has no effect: only the daemon's operator can allow plain HTTP."
                          type: boolean
                        scheduled:
                          description: "Keeps up with the source: a registry is asked again at intervals."
                          type: boolean
                      type: object
                    name:
                      description: The tag's name, such as latest.
                      pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$
                      type: string
                    reference:
                      description: Takes the image's name as it is, and contacts no registry.
                      type: boolean
                    referencePolicy:
                      description: "Has no effect: images are always pulled from their source."
                      properties:
                        type:
                          default: ""
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            description: The images that each tag has pointed to.
            properties:
              dockerImageRepository:
                default: ""
                description: Where the stream's images are pushed, if the daemon has an integrated registry.
                type: string
              publicDockerImageRepository:
                description: Never set by rolloutd.
                type: string
              tags:
                default: []
                items:
                  properties:
                    conditions:
                      description: ImportSuccess, which is present, and False, while the source cannot be resolved.
                      items:
                        properties:
                          generation:
                            default: 0
                            format: int64
                            type: integer
                          lastTransitionTime:
                            format: date-time
                            type: string
                          message:
                            default: ""
                            type: string
                          reason:
                            default: ""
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
                    items:
                      default: []
                      description: Newest first.
                      items:
                        properties:
                          created:
                            format: date-time
                            type: string
                          dockerImageReference:
                            default: ""
                            description: What a pod pulls.
                            type: string
                          generation:
                            default: 0
                            format: int64
                            type: integer
                          image:
                            default: ""
                            description: The digest, if it is known.
                            type: string
                        type: object
                      type: array
                    observedSource:
                      description: The source that was last resolved, successfully or not.
                      type: string
                    tag:
                      default: ""
                      type: string
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.tags[0].tag
      name: First tag
      type: string
    - jsonPath: .status.tags[0].items[0].dockerImageReference
      name: Image
      type: string
    name: v1direct
    schema:
      openAPIV3Schema:
        description: >-
          A set of tags, each of which points to an image. Moving a tag can start a
          rollout.
        properties:
          spec:
            description: The tags of the stream, and where each takes its image from.
            properties:
              dockerImageRepository:
                description: A repository in which tags that have no source of their own are looked up.
                maxLength: 600
                type: string
              lookupPolicy:
                description: "Has no effect: a pod's image is never looked up in a stream by its name alone."
                properties:
                  local:
                    default: false
                    type: boolean
                type: object
              tags:
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      type: object
                    from:
                      description: >-
                        A DockerImage, an ImageStreamTag or an ImageStreamImage (STREAM@DIGEST). A tag
                        of the same stream is followed. One of another stream is copied once, unless this
                        tag is scheduled.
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
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - fieldPath: .kind
                        message: must be DockerImage, ImageStreamTag or ImageStreamImage
                        rule: >-
                          self.?kind.orValue('') in ['', 'DockerImage', 'ImageStreamTag',
                          'ImageStreamImage']
                    generation:
                      description: Changing this has the image imported again.
                      format: int64
                      type: integer
                    importPolicy:
                      properties:
                        importMode:
                          description: "Has no effect: a multi-platform image always keeps all of its platforms."
                          type: string
                        insecure:
                          description: "Has no effect: only the daemon's operator can allow plain HTTP."
                          type: boolean
                        scheduled:
                          description: "Keeps up with the source: a registry is asked again at intervals."
                          type: boolean
                      type: object
                    name:
                      description: The tag's name, such as latest.
                      pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$
                      type: string
                    reference:
                      description: Takes the image's name as it is, and contacts no registry.
                      type: boolean
                    referencePolicy:
                      description: "Has no effect: images are always pulled from their source."
                      properties:
                        type:
                          default: ""
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            description: The images that each tag has pointed to.
            properties:
              dockerImageRepository:
                default: ""
                description: Where the stream's images are pushed, if the daemon has an integrated registry.
                type: string
              publicDockerImageRepository:
                description: Never set by rolloutd.
                type: string
              tags:
                default: []
                items:
                  properties:
                    conditions:
                      description: ImportSuccess, which is present, and False, while the source cannot be resolved.
                      items:
                        properties:
                          generation:
                            default: 0
                            format: int64
                            type: integer
                          lastTransitionTime:
                            format: date-time
                            type: string
                          message:
                            default: ""
                            type: string
                          reason:
                            default: ""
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
                    items:
                      default: []
                      description: Newest first.
                      items:
                        properties:
                          created:
                            format: date-time
                            type: string
                          dockerImageReference:
                            default: ""
                            description: What a pod pulls.
                            type: string
                          generation:
                            default: 0
                            format: int64
                            type: integer
                          image:
                            default: ""
                            description: The digest, if it is known.
                            type: string
                        type: object
                      type: array
                    observedSource:
                      description: The source that was last resolved, successfully or not.
                      type: string
                    tag:
                      default: ""
                      type: string
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
