{{- $documents := splitList "\n---\n" (.Files.Get "files/fences.yaml") }}
{{ first $documents }}
{{- $binding := fromYaml (last $documents) }}
{{- $_ := set $binding.metadata "name" (print "rolloutd-fences." .Release.Namespace) }}
{{- /* A fence in a namespace that no daemon serves would freeze its guarded Deployments. */}}
{{- $term := first $binding.spec.matchResources.namespaceSelector.matchExpressions }}
{{- $_ := set $term "operator" (ternary "NotIn" "In" (empty .Values.namespaces)) }}
{{- $_ := set $term "values" (.Values.namespaces | default (list .Release.Namespace) | sortAlpha) }}
---
{{ toYaml $binding }}
