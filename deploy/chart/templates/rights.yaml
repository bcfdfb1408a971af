{{- range splitList "\n---\n" (.Files.Get "files/roles.yaml") }}
{{- $role := fromYaml . }}
{{- if and (eq $role.metadata.name "rolloutd-pull-secrets") $.Values.registries.pullSecretNames }}
  {{- $rule := first $role.rules }}
  {{- $_ := set $rule "verbs" (list "get") }}
  {{- $_ := set $rule "resourceNames" $.Values.registries.pullSecretNames }}
{{- end }}
{{- if and (eq $role.metadata.name "rolloutd") (not $.Values.deploymentConfigs.enabled) }}
  {{- $kept := list }}
  {{- $ofDeployers := list "replicationcontrollers" "serviceaccounts" "rolebindings" "clusterroles" }}
  {{- range $role.rules }}
    {{- if not (or (hasSuffix ".openshift.io" (first .apiGroups)) (has (first .resources) $ofDeployers)) }}
      {{- $kept = append $kept . }}
    {{- end }}
  {{- end }}
  {{- $_ := set $role "rules" $kept }}
{{- end }}
---
{{ toYaml $role }}
{{- end }}

{{- $roles := list "rolloutd" }}
{{- range $feature, $_ := .Values.rights }}
  {{- if include "rolloutd.hasRight" (dict "root" $ "right" $feature) }}
    {{- $roles = append $roles (print "rolloutd-" (kebabcase $feature)) }}
  {{- end }}
{{- end }}
{{- range $namespace := .Values.namespaces | default (list "") }}
  {{- range $roles }}
    {{- include "rolloutd.binding" (dict "root" $ "kind" "ClusterRole" "role" . "namespace" $namespace) }}
  {{- end }}
{{- end }}
