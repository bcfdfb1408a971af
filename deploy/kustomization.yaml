apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crd-guard.yaml
  - crd.yaml
  - stream-crd.yaml
  - policy-crd.yaml
  - cluster-policy-crd.yaml
  - freeze-crd.yaml
  - run-crd.yaml
  - failure-log-crd.yaml
  - policy-admission.yaml
  - fences.yaml
  - namespace-fence.yaml
  - roles.yaml
  - account.yaml
  - binding.yaml
  - oc-api.yaml
  - daemon.yaml
# Set newName and newTag to the image that you pushed.
images:
  - name: localhost/rolloutd
    newName: localhost/rolloutd
    newTag: dev
# Makes `images`, here or in an overlay, set the deployer's image too.
configurations:
  - kustomize-images.yaml
