{{- define "rolloutd.image" -}}
{{ required "set image.repository to where you pushed the image, such as registry.example.com/rolloutd" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Empty if there is no API for oc, which needs rights in every namespace. */}}
{{- define "rolloutd.hasOcApi" -}}
{{ if and .Values.ocApi.enabled .Values.deploymentConfigs.enabled (not .Values.namespaces) }}true{{ end }}
{{- end }}

{{/* Takes the root context and a key of `rights`. Empty if the daemon does not get that right. */}}
{{- define "rolloutd.hasRight" -}}
{{- $isForConfigs := has .right (list "pullSecrets" "workloadTriggers") -}}
{{ if and (get .root.Values.rights .right) (or .root.Values.deploymentConfigs.enabled (not $isForConfigs)) }}true{{ end }}
{{- end }}

{{- define "rolloutd.leaseNamespace" -}}
{{ .Values.leaseNamespace | default .Release.Namespace }}
{{- end }}

{{/* Takes the root context, and a role's kind and name. It binds the role in `namespace`, or everywhere. */}}
{{- define "rolloutd.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ .name | default .role | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .role }}}
subjects:
  - kind: ServiceAccount
    name: rolloutd
    namespace: {{ quote .root.Release.Namespace }}
{{- end }}

{{/* The daemon's flags, one on each line. Kubernetes would expand $(NAME) in them, unless it is escaped. */}}
{{- define "rolloutd.args" }}
{{- $args := list "run" }}
{{- if include "rolloutd.hasOcApi" . }}
  {{- $args = append $args "--oc-api" }}
  {{- if ne (int .Values.ocApi.port) 10250 }}
    {{- $args = append $args (printf "0.0.0.0:%d" (int .Values.ocApi.port)) }}
  {{- end }}
{{- end }}
{{- if not .Values.deploymentConfigs.enabled }}
  {{- $args = append $args "--no-deployment-configs" }}
{{- end }}
{{- if not .Values.rights.failureLogs }}
  {{- $args = append $args "--no-failure-logs" }}
{{- end }}
{{- if .Values.registries.allowLinkLocal }}
  {{- $args = append $args "--allow-link-local" }}
{{- end }}
{{- $registries := .Values.registries }}
{{- $prometheus := .Values.prometheus }}
{{- $flags := list
  (list "--listen" (and (ne (int .Values.metricsPort) 8080) (printf "0.0.0.0:%d" (int .Values.metricsPort))))
  (list "--executor" .Values.executor)
  (list "--namespace-cache-mib" (and .Values.namespaceCacheMiB (toString (int .Values.namespaceCacheMiB))))
  (list "--lease-namespace" .Values.leaseNamespace)
  (list "--log-format" .Values.logFormat)
  (list "--import-interval" $registries.importInterval)
  (list "--integrated-registry" $registries.integrated)
  (prepend $registries.allow "--allow-registry")
  (prepend $registries.plainHttp "--plain-http-registry")
  (list "--registry-ca" (and $registries.caConfigMap.name "/etc/rolloutd/registry-ca"))
  (list "--prometheus" $prometheus.url)
  (list "--prometheus-token-file" (and $prometheus.tokenSecret.name "/etc/rolloutd/prometheus-token"))
  (list "--prometheus-username-file" (and ($prometheus.usernameSecret).name "/etc/rolloutd/prometheus-username"))
  (list "--prometheus-password-file" (and ($prometheus.passwordSecret).name "/etc/rolloutd/prometheus-password"))
  (list "--prometheus-headers-file" (and ($prometheus.headersSecret).name "/etc/rolloutd/prometheus-headers"))
  (list "--prometheus-ca" (and $prometheus.caConfigMap.name "/etc/rolloutd/prometheus-ca"))
  (list "--prometheus-namespace-label" $prometheus.namespaceLabel)
  (list "--prometheus-pod-label" $prometheus.podLabel)
  (prepend .Values.notifications.allow "--allow-receiver")
  (prepend .Values.notifications.plainHttp "--plain-http-receiver")
  (list "--receiver-ca" (and .Values.notifications.caConfigMap.name "/etc/rolloutd/receiver-ca"))
  (prepend $registries.pullSecretNames "--pull-secret")
  (prepend (.Values.namespaces | default list | sortAlpha) "--namespace")
}}
{{- range $flag := $flags }}
  {{- range compact (rest $flag) }}
    {{- $args = concat $args (list (first $flag) (replace "$(" "$$(" .)) }}
  {{- end }}
{{- end }}
{{- toYaml $args }}
{{- end }}

{{/* The files that those flags name, as the sources of a projected volume. */}}
{{- define "rolloutd.files" }}
{{- range list
  (list "configMap" .Values.registries.caConfigMap "registry-ca")
  (list "secret" .Values.prometheus.tokenSecret "prometheus-token")
  (list "secret" (.Values.prometheus.usernameSecret | default dict) "prometheus-username")
  (list "secret" (.Values.prometheus.passwordSecret | default dict) "prometheus-password")
  (list "secret" (.Values.prometheus.headersSecret | default dict) "prometheus-headers")
  (list "configMap" .Values.prometheus.caConfigMap "prometheus-ca")
  (list "configMap" .Values.notifications.caConfigMap "receiver-ca")
}}
{{- $source := index . 1 }}
{{- if $source.name }}
- {{ first . }}:
    name: {{ quote $source.name }}
    items: [{key: {{ quote $source.key }}, path: {{ last . }}}]
{{- end }}
{{- end }}
{{- end }}
