{{- with .Values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "tidelog.metadata" (dict "root" $ "namespace" .namespace "labels" .selector "annotations" .annotations) }}
spec:
  namespaceSelector:
    matchNames: [{{ quote $.Release.Namespace }}]
  selector:
    matchLabels:
      {{- include "tidelog.selector" $ | nindent 6 }}
  endpoints:
    - port: {{ quote $.Values.service.portName }}
      {{- range $field, $value := pick . "interval" "path" "relabelings" "metricRelabelings" }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}
{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- /* A shadow's metrics have other names, and nothing depends on it. */}}
{{- $groups := $.Values.shadow | ternary list ($.Files.Get "monitoring/alerts.yaml" | fromYaml).groups }}
{{- with .rules }}{{ $groups = append $groups (dict "name" "own" "rules" .) }}{{ end }}
{{- range $groups }}{{ if $.Values.prometheusRule.interval }}{{ $_ := set . "interval" $.Values.prometheusRule.interval }}{{ end }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "tidelog.metadata" (dict "root" $ "namespace" .namespace "labels" .additionalLabels) }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}
{{- with .Values.grafanaDashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tidelog.metadata" (dict "root" $ "suffix" "-dashboard" "namespace" .namespace "labels" .labels) }}
data:
  tidelog.json: {{ $.Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- end }}
