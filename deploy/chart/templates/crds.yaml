{{- /*
They are templates because Helm never upgrades what is in crds/. An annotation on each CRD, and on
their guard, tells Helm never to delete it.
*/ -}}
{{- range list "crd-guard" "crd" "stream-crd" "policy-crd" "failure-log-crd" "policy-admission" }}
---
{{ $.Files.Get (printf "files/%s.yaml" .) }}
{{- end }}
