{{- /* The daemon registers the APIServices itself. They go when the ClusterRole rolloutd-api does. */ -}}
{{- if include "rolloutd.hasOcApi" . }}
{{ .Files.Get "files/oc-api.yaml"
  | replace "namespace: rolloutd-system" (print "namespace: " (quote .Release.Namespace)) }}
{{- end }}
