{{- $monitoring := .Values.monitoring }}
{{- range $file, $settings := dict "service-monitor" $monitoring.serviceMonitor "alerts" $monitoring.alerts }}
{{- if $settings.enabled }}
{{- $object := $.Files.Get (printf "files/monitoring/%s.yaml" $file) | fromYaml }}
{{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- $_ := merge $object.metadata.labels ($settings.labels | default dict) }}
{{- range $object.spec.endpoints }}
  {{- $_ := set . "interval" $settings.interval }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}

{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rolloutd-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{- $monitoring.dashboard.labels | default dict | toYaml | nindent 4 }}
data: {{- (.Files.Glob "files/rolloutd.json").AsConfig | nindent 2 }}
{{- end }}
