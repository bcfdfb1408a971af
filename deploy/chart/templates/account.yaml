apiVersion: v1
kind: ServiceAccount
metadata:
  name: rolloutd
  namespace: {{ quote .Release.Namespace }}

{{- $namespace := include "rolloutd.leaseNamespace" . }}
{{- range splitList "\n---\n" (.Files.Get "files/account.yaml") }}
{{- $role := fromYaml . }}
{{- if eq $role.kind "Role" }}
{{- $_ := set $role.metadata "namespace" $namespace }}
---
{{ toYaml $role }}
{{- if or (include "rolloutd.hasRight" (dict "root" $ "right" "secrets")) (ne $role.metadata.name "rolloutd-hash-key") }}
  {{- include "rolloutd.binding" (dict "root" $ "kind" "Role" "role" $role.metadata.name "namespace" $namespace) }}
{{- end }}
{{- end }}
{{- end }}

{{- $name := print "rolloutd-preflight:" .Release.Namespace }}
{{- include "rolloutd.binding" (dict "root" $ "kind" "ClusterRole" "role" "rolloutd-preflight" "name" $name) }}
