apiVersion: v1
kind: ServiceAccount
metadata:
  name: rolloutd
  namespace: {{ quote .Release.Namespace }}

{{- range splitList "\n---\n" (.Files.Get "files/account.yaml") }}
{{- $role := fromYaml . }}
{{- if eq $role.kind "Role" }}
{{- $namespace := ternary $.Release.Namespace (include "rolloutd.leaseNamespace" $) (eq $role.metadata.name "rolloutd-receivers") }}
{{- $_ := set $role.metadata "namespace" $namespace }}
---
{{ toYaml $role }}
{{- if or (include "rolloutd.hasRight" (dict "root" $ "right" "secrets")) (eq $role.metadata.name "rolloutd-lease") }}
  {{- include "rolloutd.binding" (dict "root" $ "kind" "Role" "role" $role.metadata.name "namespace" $namespace) }}
{{- end }}
{{- end }}
{{- end }}

{{- range list "rolloutd-cluster-policies" "rolloutd-preflight" }}
  {{- include "rolloutd.binding" (dict "root" $ "kind" "ClusterRole" "role" . "name" (print . ":" $.Release.Namespace)) }}
{{- end }}
