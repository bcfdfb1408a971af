# Tells kustomize which lists a patch merges into. It replaces every other list as a whole.
# The io.k8s definitions are those of kustomize's built-in schema.
definitions:
  io.openshift.apps.v1.DeploymentConfig:
    x-kubernetes-group-version-kind:
      - {group: apps.openshift.io, version: v1, kind: DeploymentConfig}
    properties:
      metadata: {$ref: "#/definitions/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}
      spec:
        properties:
          template: {$ref: "#/definitions/io.k8s.api.core.v1.PodTemplateSpec"}
          strategy:
            properties:
              rollingParams: {$ref: "#/definitions/io.openshift.apps.v1.Hooks"}
              recreateParams: {$ref: "#/definitions/io.openshift.apps.v1.Hooks"}
              customParams:
                properties:
                  environment: &variables
                    type: array
                    items: {$ref: "#/definitions/io.k8s.api.core.v1.EnvVar"}
                    x-kubernetes-patch-strategy: merge
                    x-kubernetes-patch-merge-key: name
  io.openshift.apps.v1.Hooks:
    properties:
      pre: {$ref: "#/definitions/io.openshift.apps.v1.Hook"}
      mid: {$ref: "#/definitions/io.openshift.apps.v1.Hook"}
      post: {$ref: "#/definitions/io.openshift.apps.v1.Hook"}
  io.openshift.apps.v1.Hook:
    properties:
      execNewPod:
        properties:
          # Steps are not merged, because a step need not have a name and a merge reorders a list.
          env: *variables
