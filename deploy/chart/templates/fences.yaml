{{- range list "fences" "namespace-fence" }}
{{- $documents := splitList "\n---\n" ($.Files.Get (printf "files/%s.yaml" .)) }}
---
{{ first $documents }}
{{- $binding := fromYaml (last $documents) }}
{{- $_ := set $binding.metadata "name" (print $binding.spec.policyName "." $.Release.Namespace) }}
{{- $terms := $binding.spec.matchResources.namespaceSelector.matchExpressions }}
{{- /* A fence in a namespace that no daemon serves would freeze its guarded Deployments. */}}
{{- $_ := set (first $terms) "operator" (ternary "NotIn" "In" (empty $.Values.namespaces)) }}
{{- $_ := set (first $terms) "values" ($.Values.namespaces | default (list $.Release.Namespace) | sortAlpha) }}
{{- with rest $terms }}
  {{- $_ := set (first .) "values" (list $.Release.Namespace "kube-system") }}
{{- end }}
---
{{ toYaml $binding }}
{{- end }}
