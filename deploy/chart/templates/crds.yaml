{{- /*
They are templates because Helm never upgrades what is in crds/. An annotation on each CRD, and on
their guard, tells Helm never to delete it.
*/ -}}
{{- $ofConfigs := ternary (list "crd" "stream-crd") (list) .Values.deploymentConfigs.enabled }}
{{- range concat (list "crd-guard") $ofConfigs (list "policy-crd" "cluster-policy-crd" "freeze-crd" "run-crd" "failure-log-crd" "policy-admission") }}
---
{{ $.Files.Get (printf "files/%s.yaml" .) }}
{{- end }}
