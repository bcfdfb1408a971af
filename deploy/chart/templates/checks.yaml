{{- /* Values that cannot work. Here they fail before anything has changed. */ -}}
{{- $prometheus := .Values.prometheus }}
{{- if and (or $prometheus.tokenSecret.name $prometheus.caConfigMap.name) (not $prometheus.url) }}
  {{- fail "prometheus.tokenSecret and prometheus.caConfigMap need prometheus.url" }}
{{- end }}
{{- $username := ($prometheus.usernameSecret).name }}
{{- $password := ($prometheus.passwordSecret).name }}
{{- if and (or $username $password ($prometheus.headersSecret).name) (not $prometheus.url) }}
  {{- fail "prometheus.usernameSecret, passwordSecret and headersSecret need prometheus.url" }}
{{- end }}
{{- if ne (empty $username) (empty $password) }}
  {{- fail "prometheus.usernameSecret and prometheus.passwordSecret need each other" }}
{{- end }}
{{- if and $username $prometheus.tokenSecret.name }}
  {{- fail "set prometheus.tokenSecret or prometheus.usernameSecret, and not both" }}
{{- end }}
{{- if include "rolloutd.hasOcApi" . }}
  {{- if ne (include "rolloutd.leaseNamespace" .) .Release.Namespace }}
    {{- fail "the API for oc needs the Lease in the release's namespace: unset leaseNamespace, or set ocApi.enabled to false" }}
  {{- end }}
  {{- if eq (int .Values.ocApi.port) (int .Values.metricsPort) }}
    {{- fail "ocApi.port and metricsPort must differ" }}
  {{- end }}
{{- end }}
{{- if and .Values.priorityClass.create (not .Values.priorityClass.name) }}
  {{- fail "priorityClass.create needs priorityClass.name" }}
{{- end }}
{{- if and .Values.registries.pullSecretNames (not .Values.rights.pullSecrets) }}
  {{- fail "registries.pullSecretNames needs rights.pullSecrets" }}
{{- end }}
{{- /* Helm would otherwise fail after it has made some bindings, and then lose track of them. */}}
{{- $hasCluster := lookup "v1" "Namespace" "" "kube-system" }}
{{- range without (.Values.namespaces | default list) .Release.Namespace }}
  {{- if and $hasCluster (not (lookup "v1" "Namespace" "" .)) }}
    {{- fail (printf "namespaces names %q, which does not exist" .) }}
  {{- end }}
{{- end }}
