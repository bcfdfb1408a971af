# A custom schema replaces kustomize's own, after which a patch of a Deployment erases the rest of
# its containers. But if kustomize has already read an object of a kind that it does not know, it
# loads both schemas. This transformer changes nothing, and is here to be that object.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
transformers:
  - |
    apiVersion: builtin
    kind: AnnotationsTransformer
    metadata:
      name: keep-built-in-schema
