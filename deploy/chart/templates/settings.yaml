{{- with .Values.policy }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tidelog.metadata" (dict "root" $ "suffix" "-policy") }}
data:
  policy.yaml: {{ toYaml . | quote }}
{{- end }}
{{- with .Values.prices }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tidelog.metadata" (dict "root" $ "suffix" "-prices") }}
data:
  prices.yaml: {{ toYaml . | quote }}
{{- end }}
{{- /* A shadow reads the priorities of the autoscaler beside it. */}}
{{- if and .Values.expanderPriorities (not .Values.shadow) }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tidelog.metadata" (dict "root" . "name" "cluster-autoscaler-priority-expander" "namespace" (include "tidelog.home" .) "annotations" .Values.priorityConfigMapAnnotations) }}
data:
  priorities: |
    {{- if kindIs "string" .Values.expanderPriorities }}
    {{- .Values.expanderPriorities | nindent 4 }}
    {{- else }}
    {{- range $priority, $patterns := .Values.expanderPriorities }}
    {{ $priority }}: {{ toJson $patterns }}
    {{- end }}
    {{- end }}
{{- end }}
{{- with .Values.cloudConfig }}
---
apiVersion: v1
kind: Secret
{{ include "tidelog.metadata" (dict "root" $ "suffix" "-cloud") }}
stringData:
  config: {{ quote . }}
{{- end }}
{{- $given := dict }}
{{- range (include "tidelog.providerEnv" . | fromYaml).secret }}
{{- if or (last .) (eq $.Values.cloudProvider "azure") }}{{ $_ := set $given (first .) (last . | toString | b64enc) }}{{ end }}
{{- end }}
{{- if and $given (not .Values.secretKeyRefNameOverride) }}
---
apiVersion: v1
kind: Secret
{{ include "tidelog.metadata" (dict "root" .) }}
data:
  {{- toYaml $given | nindent 2 }}
{{- end }}
{{- range .Values.extraObjects }}
---
{{ tpl (kindIs "string" . | ternary . (toYaml .)) $ }}
{{- end }}
