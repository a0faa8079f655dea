{{- with .Values.service }}
{{- if .create }}
---
apiVersion: v1
kind: Service
{{ include "tidelog.metadata" (dict "root" $ "labels" .labels "annotations" .annotations) }}
spec:
  type: {{ .type }}
  {{- range $field, $value := pick . "clusterIP" "externalIPs" "loadBalancerIP" "loadBalancerSourceRanges" }}
  {{- with $value }}
  {{- dict $field . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  selector:
    {{- include "tidelog.selector" $ | nindent 4 }}
  ports:
    - {name: {{ quote .portName }}, port: {{ .servicePort }}, targetPort: metrics}
    {{- if $.Values.api.tlsSecret }}
    - {name: api, port: {{ $.Values.api.port }}, targetPort: api}
  {{- /* A replay is known only to the replica that runs it. */}}
  sessionAffinity: ClientIP
    {{- end }}
{{- end }}
{{- end }}
{{- with .Values.podDisruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "tidelog.metadata" (dict "root" $ "annotations" .annotations) }}
spec:
  {{- pick . (hasKey . "minAvailable" | ternary "minAvailable" "maxUnavailable") | toYaml | nindent 2 }}
  selector:
    matchLabels:
      {{- include "tidelog.selector" $ | nindent 6 }}
{{- end }}
