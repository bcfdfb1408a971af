# Makes kustomize treat a DeploymentConfig as it treats a Deployment. See docs/pipelines.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# The order matters: keep-built-in-schema has no effect once the schema is set.
components:
  - keep-built-in-schema
  - schema
configurations:
  - fields.yaml
